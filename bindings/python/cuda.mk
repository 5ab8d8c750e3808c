# The Python package on a GPU. tests/cuda/cuda.mk has the build trees.

.PHONY: test-cuda-python test-cuda-python-emulated

CUDA_PYTHON_SITE = $(abspath $(CUDA_DEVICE))/python-site
GPU_TESTS = -m pytest -q --tb=short -p no:cacheprovider bindings/python/tests/gpu $(PYTEST_FLAGS)
# Each worker has a CUDA context of its own, so a kernel's fault does not end the others' tests.
GPU_WORKERS = $$($(CUDA_PYTHON) -c 'import xdist; print("-n 6")' 2>/dev/null)

# With plain CMake and no installing of tools, since GPU machines are often offline.
test-cuda-python: need-gpu ## Compare the package, the PyTorch mode and three models on a GPU and the CPU
	$(call cuda_configure,$(CUDA_DEVICE),-DCMAKE_CUDA_ARCHITECTURES=native \
	  -DPython_EXECUTABLE="$$($(CUDA_PYTHON) -c 'import sys; print(sys.executable)')")
	$(call cuda_build,$(CUDA_DEVICE)) _native
	rm -rf $(CUDA_PYTHON_SITE)
	cmake --install $(CUDA_DEVICE)/python --prefix $(CUDA_PYTHON_SITE)
	cp -R bindings/python/samebits $(CUDA_PYTHON_SITE)
	PYTHONPATH=$(CUDA_PYTHON_SITE) $(CUDA_PYTHON) $(GPU_TESTS) $(GPU_WORKERS) --durations=5

test-cuda-python-emulated: python-package build-cuda-drop-in ## Run those tests on a simulated device
	EFFORT=$(EFFORT) EMULATED_CUDA_LIBRARY=$(abspath $(CUDA_DROP_IN)) $(TORCH_PYTHON) $(GPU_TESTS)
