# samebits.torch. Its own tests run with the package's, and its whole models in test-models.

.PHONY: bench-models lint-torch-mode

bench-models: python-package ## Time four whole models against plain PyTorch (downloads 490 MB)
	$(TORCH_PYTHON) tests/models/whole/benchmark.py $(BENCH_FLAGS)

lint: lint-torch-mode

lint-torch-mode: need-python
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	$(DEV)/mypy --strict --python-version 3.12 --python-executable $(TORCH_ENV)/bin/python \
	  --cache-dir $(BUILD)/torch-mypy bindings/python/samebits/torch
