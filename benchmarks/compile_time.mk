.PHONY: bench-compile-time check-cuts check-allocation

# Needs Debian's llvm-22 for llc, and libstb-dev.
bench-compile-time: $(VENV)/installed
	python benchmarks/compile_time.py

check-cuts: $(VENV)/installed
	STRETTO_ALL_CUTS=1 pytest --quiet --numprocesses auto tests/test_cuts.py

check-allocation: $(VENV)/installed
	STRETTO_ALLOCATION_SEEDS=1000 pytest --quiet --numprocesses auto tests/allocation
