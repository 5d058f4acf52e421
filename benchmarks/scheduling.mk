.PHONY: bench-loop-bounds bench-optimal-schedules

bench-loop-bounds: $(VENV)/installed
	python benchmarks/loop_bounds.py

# The solver is no dependency of the product.
bench-optimal-schedules: $(VENV)/installed
	$(VENV)/bin/pip install --quiet ortools
	python benchmarks/optimal_schedules.py
