# The benchmark. `make bench BENCH_ARGS=--help` lists its flags.

BENCH := $(BUILD)/bench/tests/bench/bench
BENCH_CSV ?= $(BUILD)/bench.csv
BENCH_CHART ?= docs/speed.svg
BENCH_OPTIONS = -DSAMEBITS_BUILD_BENCH=ON -DSAMEBITS_BUILD_TESTS=OFF \
                -DSAMEBITS_BENCH_PEERS=$(abspath $(TOOLS)/peers) \
                -DSAMEBITS_BENCH_ONNXRUNTIME=$(abspath $(TOOLS)/onnxruntime)
# The emulation suite's yardstick: the same library without the fused multiply-add.
UNFUSED := $(abspath $(BUILD)/bench-unfused)
# It is built only for a run that includes that suite.
SOME_SUITES = $(filter --suite --shape --conv --help,$(BENCH_ARGS))
RUNS_EMULATION = $(if $(SOME_SUITES),$(findstring emulation,$(BENCH_ARGS)),yes)

.PHONY: bench bench-peers bench-chart build-bench build-unfused need-bench lint-bench

bench: $(if $(RUNS_EMULATION),build-unfused)
bench: build-bench ## Measure speed and drift; BENCH_ARGS=--help lists the flags
	$(BENCH) --csv $(BENCH_CSV) --unfused $(UNFUSED)/libsamebits.so $(BENCH_ARGS)

bench-peers: ## Install OpenBLAS, MKL, oneDNN, ONNX Runtime and Highway for `make bench`
	@$(NEED) conda $(TOOLS)/peers openblas onednn mkl mkl-include libhwy 'onnxruntime-cpp=*=*cpu'
	@$(NEED) venv $(TOOLS)/onnxruntime tests/bench/peers/requirements.txt

bench-chart: need-python ## Draw docs/speed.svg from the last `make bench`
	$(DEV)/python tests/bench/chart.py $(BENCH_CSV) $(BENCH_CHART)

build-bench: need-bench
	$(call cmake_build,bench,$(BENCH_OPTIONS))

build-unfused: need-compiler $(UNFUSED)/reduction.toml
	$(call cmake_build,bench-unfused,-DSAMEBITS_BUILD_TESTS=OFF \
	  -DSAMEBITS_GENERATED_DIR=$(UNFUSED)/sources)

# The spec takes its name last, so that an interrupted generation is redone.
$(UNFUSED)/reduction.toml: $(wildcard gen/*.* gen/*/*.py templates/*) | need-python
	mkdir -p $(UNFUSED)
	sed 's/^multiply_add = .*/multiply_add = "separate"/' gen/reduction.toml >$@.new
	$(DEV)/python -m gen --spec $@.new --output $(UNFUSED)/sources
	mv $@.new $@

need-bench: need-compiler
	@$(NEED) apt g++ libhwy-dev

lint: lint-bench

# A peer's adapter is checked when the peer is installed.
lint-bench: need-bench need-python
	$(DEV)/mypy tests/bench/chart.py
	@$(NEED) apt clang-tidy
	cmake -S . -B $(BUILD)/lint-bench --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  $(BENCH_OPTIONS)
	$(TIDY_TREE) $(TIDY_CHECKS) -p $(BUILD)/lint-bench '^$(CURDIR)/tests/bench/'

.PHONY: bench-operations
bench-operations: need-onnx python-package ## Time tensor operations against PyTorch; BENCH_ARGS is a pattern
	$(ONNX_PYTHON) tests/bench/operations/main.py $(BENCH_ARGS)

.PHONY: bench-cliffs bench-misses
bench-cliffs: python-package ## Flag sizes and values that are over twice as slow; BENCH_ARGS is a pattern
	$(TORCH_PYTHON) tests/bench/operations/cliffs.py $(BENCH_ARGS)

bench-misses: need-bench ## Count a matmul's cache misses for other CPUs' caches, with cachegrind
	@$(NEED) apt valgrind
	cmake -S . -B $(BUILD)/bench --log-level=WARNING $(BENCH_OPTIONS) $(CMAKE_FLAGS)
	cmake --build $(BUILD)/bench --parallel $(JOBS) --target misses
	tests/bench/misses.sh $(BUILD)/bench/tests/bench/misses $(BENCH_ARGS)
