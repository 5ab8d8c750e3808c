# The Python package. Its tests run in a conda-forge environment, for PyTorch's CPU build.

TORCH_ENV := $(TOOLS)/torch
TORCH_PACKAGES := python=3.12 pytorch-cpu numpy pytest distributed pip scikit-build-core python-build transformers timm
PYTHON_SITE := $(abspath $(BUILD))/python-site
PYTHON_LINT_ENV := $(TOOLS)/python-lint
# Python with PyTorch and this tree's samebits, for targets that depend on python-package.
TORCH_PYTHON := PYTHONPATH=$(PYTHON_SITE) $(TORCH_ENV)/bin/python

.PHONY: python-package test-python bench-python lint-python-binding

python-package: need-compiler
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	rm -rf $(PYTHON_SITE)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(TORCH_ENV)/bin/python -m pip install . --quiet \
	  --no-build-isolation --no-deps --root-user-action=ignore --target $(PYTHON_SITE) \
	  --config-settings build-dir=$(abspath $(BUILD))/python

test-python: python-package ## Test the Python package, its docs and four ways to install it
	@$(NEED) apt git
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(TORCH_PYTHON) -m pytest -q bindings/python/tests

bench-python: python-package ## Time the smallest calls from Python, which bounds the overhead
	$(TORCH_PYTHON) bindings/python/bench/overhead.py

lint: lint-python-binding

lint-python-binding: need-python
	@$(NEED) apt clang-tidy python3-dev
	@$(NEED) venv $(PYTHON_LINT_ENV) bindings/python/lint-requirements.txt
	$(DEV)/mypy --strict --python-executable $(PYTHON_LINT_ENV)/bin/python \
	  --exclude samebits/torch/ --cache-dir $(BUILD)/python-mypy bindings/python/samebits
	$(TIDY_FILES) bindings/python/native/*.c -- -std=c11 -Wall -Wextra -Wshadow -Wconversion \
	  -DPy_LIMITED_API=0x030b0000 -Iinclude -Iruntime -isystem \
	  "$$($(DEV)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"
