.PHONY: benchmark benchmark-tools rocket-model

benchmark-tools: $(VENV)/installed
	benchmarks/install.sh

# Rewrites the tables of docs/benchmarks.md, and docs/speed.svg.
benchmark: benchmark-tools
	python benchmarks/speed.py

# Measures the shipped model again.
rocket-model: benchmark-tools
	stretto calibrate --run "$$(python benchmarks/simulator.py) {}" --base rocket -o stretto/machines/cores/rocket.toml \
		--subject 'the RTL of pythondata-cpu-rocket 0.0.post7146, LitexFullConfig'
