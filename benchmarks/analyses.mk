.PHONY: bench-analyses reference

bench-analyses: $(VENV)/installed
	python benchmarks/analysis_time.py

reference: $(VENV)/installed
	python docs/generate_reference.py
