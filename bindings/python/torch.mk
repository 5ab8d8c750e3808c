# samebits.torch. Its own tests run with the package's, and its whole models in test-models.

SAMPLES_ENV := $(TOOLS)/torch-samples

.PHONY: bench-models lint-torch-mode test-torch-samples

test-python: test-torch-samples

# In a process of their own, since importing PyTorch's tests changes its settings.
test-torch-samples: python-package ## Run PyTorch's own sample calls through the mode
	@$(NEED) venv $(SAMPLES_ENV) bindings/python/tests/torch_mode/requirements.txt $(TORCH_ENV)
	EFFORT=$(EFFORT) PYTHONPATH=$(PYTHON_SITE) $(SAMPLES_ENV)/bin/python -m pytest -q --tb=short \
	  bindings/python/tests/torch_mode/check_samples.py

bench-models: need-onnx python-package ## Time whole models against plain PyTorch (downloads 1 GB)
	$(subst PYTHONPATH=,PYTHONPATH=tests/onnx:,$(ONNX_PYTHON)) tests/models/whole/speed.py $(BENCH_FLAGS)

lint: lint-torch-mode

lint-torch-mode: need-python
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	$(DEV)/mypy --strict --python-version 3.12 --python-executable $(TORCH_ENV)/bin/python \
	  --cache-dir $(BUILD)/torch-mypy bindings/python/samebits/torch
