# samebits.torch. Its own tests run with the package's, and its whole models in test-models.

SAMPLES_ENV := $(TOOLS)/torch-samples
MODE_TESTS := bindings/python/tests/torch_mode

.PHONY: bench-models lint-torch-mode test-torch-samples test-torch-releases test-torch-oldest \
        test-torch-newest

test-python: test-torch-samples

# In a process of their own, since importing PyTorch's tests changes its settings.
test-torch-samples: python-package ## Run PyTorch's own sample calls through the mode
	@$(NEED) venv $(SAMPLES_ENV) $(MODE_TESTS)/requirements.txt $(TORCH_ENV)
	EFFORT=$(EFFORT) PYTHONPATH=$(PYTHON_SITE) $(SAMPLES_ENV)/bin/python -m pytest -q --tb=short \
	  $(MODE_TESTS)/check_samples.py

test-torch-releases: test-torch-oldest test-torch-newest ## Test the mode on the oldest and newest PyTorch (installs 10 GB)

# PyPI's builds, with their CUDA libraries, since conda-forge has neither release. The package is one
# wheel, so that which was built beside another PyTorch and Python serves.
test-torch-oldest test-torch-newest: test-torch-%: python-package
	@$(NEED) venv $(TOOLS)/torch-$* $(MODE_TESTS)/$*-requirements.txt
	PYTHONPATH=$(PYTHON_SITE) $(TOOLS)/torch-$*/bin/python -m pytest -q --tb=short $(MODE_TESTS)
	EFFORT=$(EFFORT) PYTHONPATH=$(PYTHON_SITE) $(TOOLS)/torch-$*/bin/python -m pytest -q --tb=short \
	  $(MODE_TESTS)/check_samples.py

bench-models: need-onnx python-package ## Time whole models against plain PyTorch (downloads 1 GB)
	$(subst PYTHONPATH=,PYTHONPATH=tests/onnx:,$(ONNX_PYTHON)) tests/models/whole/speed.py $(BENCH_FLAGS)

lint: lint-torch-mode

lint-torch-mode: need-python
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	$(DEV)/mypy --strict --python-version 3.12 --python-executable $(TORCH_ENV)/bin/python \
	  --cache-dir $(BUILD)/torch-mypy bindings/python/samebits/torch
