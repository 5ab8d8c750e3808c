# The ONNX engine's demo, tests and benchmark. Downloads and exports are kept in ONNX_MODELS.

DEMO_ENV := $(TOOLS)/demo
ONNX_ENV := $(TOOLS)/onnx
ONNX_MODELS ?= $(TOOLS)/onnx-models
ONNX_PYTHON = PYTHONPATH=$(PYTHON_SITE) SAMEBITS_MODELS=$(abspath $(ONNX_MODELS)) \
  SAMEBITS_COMMAND=$(PYTHON_SITE)/bin/samebits BUILD=$(abspath $(BUILD)) TOOLS=$(abspath $(TOOLS)) \
  $(ONNX_ENV)/bin/python
ONNX_PYTEST = $(ONNX_PYTHON) -m pytest -q -s
FUZZ_RUNS ?= 30000
# The engine is instrumented, and the core is the package's. Small limits keep each input quick.
FUZZ_FLAGS := -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -DOX_MAX_ELEMENTS=4096 -DOX_MAX_BYTES=4000000 -DOX_MAX_TRIPS=20 -DOX_MAX_NODES=500

.PHONY: demo-onnx test-onnx test-onnx-sample test-onnx-nodes test-onnx-fuzz test-onnx-elsewhere \
        bench-onnx lint-onnx need-demo need-onnx

demo-onnx: need-compiler need-demo ## Embed a sentence with MiniLM's ONNX file (downloads 90 MB)
	@$(NEED) apt python3-dev
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(DEMO_ENV)/bin/python -m pip install . --quiet \
	  --disable-pip-version-check --config-settings build-dir=$(abspath $(BUILD))/python-demo
	$(DEMO_ENV)/bin/python examples/python/embed.py

test-onnx: FUZZ_RUNS = 1000000
test-onnx: test-onnx-fuzz test-onnx-elsewhere ## Test the ONNX engine in full (downloads 1.2 GB)
	$(ONNX_PYTEST) tests/onnx --ignore tests/onnx/test_elsewhere.py

test-onnx-sample: test-onnx-fuzz ## The quick part of test-onnx (downloads 180 MB)
	$(ONNX_PYTEST) tests/onnx -m 'not full'

test-onnx-nodes: need-onnx python-package ## Run the onnx package's node tests; NODES='PATTERN --refused'
	$(ONNX_PYTHON) tests/onnx/nodes.py $(NODES)

test-onnx-fuzz: need-onnx python-package ## Fuzz the engine, from the node tests' models; FUZZ_RUNS=N
	@$(NEED) apt clang libclang-rt-dev
	mkdir -p $(BUILD)/fuzz
	clang $(FUZZ_FLAGS) -Iinclude -Iruntime tests/onnx/fuzz.c $$(find runtime/onnx -name '*.c') \
	  $(BUILD)/python/library/libsamebits.a -o $(BUILD)/fuzz/fuzz
	rm -rf $(BUILD)/fuzz/corpus
	$(ONNX_PYTHON) tests/onnx/seeds.py $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && SAMEBITS_NUM_THREADS=1 ./fuzz corpus -seed=1 -runs=$(FUZZ_RUNS) -max_len=4096 \
	  -timeout=60 -verbosity=0 -print_final_stats=1

# Only the command is built for the other systems, in the trees of their own suites.
test-onnx-elsewhere: need-onnx python-package jar js-user
	@$(NEED) apt gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user \
	  gcc-mingw-w64-x86-64-win32 wine wine64 chromium fonts-dejavu-core
	cmake -S . -B $(BUILD)/aarch64 --log-level=WARNING $(CMAKE_FLAGS) \
	  --toolchain $(CURDIR)/tests/toolchains/aarch64-linux.cmake
	cmake -S tests/platforms -B $(BUILD)/windows --log-level=WARNING $(CMAKE_FLAGS) \
	  --toolchain $(CURDIR)/tests/platforms/mingw.cmake
	for tree in aarch64 windows; do \
	  cmake --build $(BUILD)/$$tree --parallel $(JOBS) --target samebits_command || exit; done
	JDK=$(abspath $(JDK)) $(ONNX_PYTEST) tests/onnx/test_elsewhere.py

bench-onnx: need-onnx python-package ## Time whole models against ONNX Runtime (downloads 1.1 GB)
	$(ONNX_PYTHON) tests/onnx/benchmark.py $(BENCH_FLAGS)

lint: lint-onnx

lint-onnx: need-node
	@$(NEED) apt clang-tidy
	cd bindings/js && $(NODE26)/biome check --error-on-warnings ../../tests/onnx/*.js
	$(TIDY_FILES) tests/onnx/*.c -- -Iinclude

need-demo:
	@$(NEED) venv $(DEMO_ENV) examples/python/requirements.txt

need-onnx:
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	@$(NEED) venv $(ONNX_ENV) tests/onnx/requirements.txt $(TORCH_ENV)
