.PHONY: bench-analyses
bench-analyses: $(VENV)/installed
	python benchmarks/analysis_time.py
