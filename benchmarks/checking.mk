.PHONY: fuzz bench-mutation bench-checking

# `make fuzz FUZZ='--first 5000 --count 200'` tries other programs.
fuzz: $(VENV)/installed
	PYTHONPATH=. python benchmarks/fuzz.py $(FUZZ)

bench-mutation: $(VENV)/installed
	PYTHONPATH=. python benchmarks/mutation.py

bench-checking: $(VENV)/installed
	python benchmarks/checking_cost.py
