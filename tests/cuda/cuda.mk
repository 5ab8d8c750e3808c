.PHONY: cuda test-cuda test-cuda-emulated bench-cuda build-cuda-drop-in \
        configure-cuda-emulated configure-cuda-device need-nvcc need-gpu lint-cuda

# The nvcc on PATH, or else one from conda-forge.
NVCC ?= $(or $(shell command -v nvcc),$(abspath $(TOOLS))/cuda/bin/nvcc)
# The Python that has PyTorch for CUDA.
CUDA_PYTHON ?= python3
# PTX alone, since assembling it takes twice as long again. `make test-full` does both.
EMULATED_ARCHITECTURES ?= 90-virtual
CUDA_EMULATED := $(BUILD)/cuda-emulated
CUDA_DEVICE := $(BUILD)/cuda-device
CUDA_DROP_IN := $(CUDA_EMULATED)/drop-in/libsamebits_cuda.so

cuda_configure = cmake -S tests/cuda -B $(1) --log-level=WARNING -DCMAKE_CUDA_COMPILER=$(NVCC) \
                 $(2) $(CMAKE_FLAGS)
cuda_build = cmake --build $(1) --parallel $(JOBS) --target
cuda_test = ctest --test-dir $(1) --output-on-failure --no-tests=error --tests-regex

cuda: need-compiler need-nvcc ## Build the libraries and the examples with libsamebits_cuda
	$(call cmake_build,cuda,-DSAMEBITS_BUILD_CUDA=ON -DCMAKE_CUDA_COMPILER=$(NVCC))

test-cuda-emulated: configure-cuda-emulated ## Check the kernels' PTX, and run them on the host
	cmake -S . -B $(RELEASE) --log-level=WARNING $(CMAKE_FLAGS)
	$(call cuda_build,$(RELEASE)) samebits
	$(call cuda_build,$(CUDA_EMULATED)) without_gpu
	$(call cuda_test,$(CUDA_EMULATED)) '^(emulated|emulator|nvcc)/' --parallel $(JOBS)

build-cuda-drop-in: configure-cuda-emulated
	$(call cuda_build,$(CUDA_EMULATED)) emulated_cuda

configure-cuda-emulated: need-compiler need-nvcc
	$(call cuda_configure,$(CUDA_EMULATED),-DCMAKE_CUDA_ARCHITECTURES='$(EMULATED_ARCHITECTURES)' \
	  -DSAMEBITS_CPU_LIBRARY=$(abspath $(RELEASE))/libsamebits.so)

# Nothing from here to need-gpu installs anything, since GPU machines are often offline.
test-cuda: ## Run the suites on a GPU, under compute-sanitizer too, and then the Python tests
	$(MAKE) --keep-going test-cuda-suites test-cuda-sanitizer test-cuda-python

.PHONY: test-cuda-suites test-cuda-sanitizer build-cuda-device
test-cuda-suites: build-cuda-device
	SAMEBITS_CUDA_EFFORT=$${SAMEBITS_CUDA_EFFORT:-500} \
	  $(call cuda_test,$(CUDA_DEVICE)) ^device/ --parallel 4 --timeout 120

test-cuda-sanitizer: build-cuda-device
	@if compute-sanitizer $(CUDA_DEVICE)/device_suites --filter 'library/packed_*' | \
	  grep 'ERROR SUMMARY: 0 errors'; then \
	  SAMEBITS_CUDA_EFFORT=25 $(call cuda_test,$(CUDA_DEVICE)) ^sanitizer/ --parallel 6 --timeout 120; \
	else echo "SKIPPED: compute-sanitizer is missing, or fails here even with no kernel to run"; fi

build-cuda-device: configure-cuda-device
	$(call cuda_build,$(CUDA_DEVICE)) device_suites

bench-cuda: configure-cuda-device ## Time the GPU beside cuBLAS, cuDNN and PyTorch; see BENCH_ARGS=--help
	$(call cuda_build,$(CUDA_DEVICE)) tested_cuda
	$(CUDA_PYTHON) tests/cuda/bench/main.py $(CUDA_DEVICE)/libtested_cuda.so $(BENCH_ARGS)

configure-cuda-device: need-gpu
	$(call cuda_configure,$(CUDA_DEVICE),-DCMAKE_CUDA_ARCHITECTURES=native)

need-gpu:
	@nvidia-smi --list-gpus 2>/dev/null || test -e /dev/nvidia0 || { \
	  echo "No NVIDIA GPU was found. Without one, run make test-cuda-emulated." >&2; exit 1; }

need-nvcc:
	@$(NEED) apt g++
	@command -v $(NVCC) >/dev/null || $(NEED) conda $(TOOLS)/cuda cuda-nvcc=13

lint: lint-cuda
lint-cuda: configure-cuda-emulated need-python
	@$(NEED) apt clang-tidy jq
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	mkdir -p $(CUDA_EMULATED)/once
	jq 'unique_by(.file)' $(CUDA_EMULATED)/compile_commands.json \
	  >$(CUDA_EMULATED)/once/compile_commands.json
	$(TIDY_TREE) $(TIDY_CHECKS) -p $(CUDA_EMULATED)/once \
	  '^$(CURDIR)/(runtime/cuda/|tests/cuda/|examples/cuda_).*\.c$$'
	$(DEV)/mypy --strict --python-version 3.12 --python-executable $(TORCH_ENV)/bin/python \
	  --untyped-calls-exclude torch.cuda --cache-dir $(BUILD)/torch-mypy tests/cuda/bench
