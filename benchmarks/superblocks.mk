.PHONY: bench-prediction bench-superblocks

bench-prediction: benchmark-tools
	python benchmarks/prediction.py

bench-superblocks: benchmark-tools
	python benchmarks/superblocks.py
