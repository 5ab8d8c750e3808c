# samebits.torch. Its own tests run with the package's, and its whole models in test-models.

.PHONY: bench-models

bench-models: python-package ## Time four whole models against plain PyTorch (downloads 490 MB)
	$(TORCH_PYTHON) tests/models/whole/benchmark.py $(BENCH_FLAGS)
