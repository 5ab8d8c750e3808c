# Each release's own tests, on today's library and packages. See releases.txt and skipped.toml.

# The percentage of the releases' sampled cases to run.
EFFORT ?= 100
RELEASED_TESTS = EFFORT=$(EFFORT) JOBS=$(JOBS) $(PYTEST) -s --tb=short
RELEASED_BINDING = $(RELEASED_TESTS) tests/released/test_bindings.py::test_$(1)

.PHONY: test-released test-released-c test-released-python test-released-jvm test-released-js \
        torch-mode-pins need-history

test-released: test-released-c test-released-python test-released-jvm test-released-js ## Run each release's tests on today's library and packages

test-released-c: need-history need-compiler
	$(call cmake_build,release)
	LIBRARY_TREE=$(RELEASE) $(RELEASED_TESTS) tests/released/test_project.py tests/released/test_c.py

test-released-python: need-history python-package
	TORCH_INTERPRETER=$(abspath $(TORCH_ENV))/bin/python PYTHON_SITE=$(PYTHON_SITE) \
	  $(call RELEASED_BINDING,python)
	$(TORCH_PYTHON) -m pytest -q --tb=short tests/released/torch_mode

test-released-jvm: need-history jar
	@$(NEED) apt junit5
	@$(NEED) conda $(KOTLIN) kotlin=2.3 openjdk=25
	JAVA='$(subst $(JDK),$(abspath $(JDK)),$(JAVA))' JAVAC='$(JAVAC)' JUNIT=$(JUNIT) \
	  JAR=$(abspath $(JAR)) JVM_LIBRARY=$(JVM_LIBRARY) \
	  KOTLINC=$(abspath $(KOTLIN))/libexec/kotlin/bin/kotlinc $(call RELEASED_BINDING,jvm)

test-released-js: need-history js-user
	NODE=$(NODE26)/node JS_INSTALLED=$(JS_USER)/node_modules/samebits $(call RELEASED_BINDING,js)

torch-mode-pins: need-history need-compiler ## Record the PyTorch mode's hashes from the first release's package
	@$(NEED) conda $(TORCH_ENV) $(TORCH_PACKAGES)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) PYTHONPATH=tests/released \
	  $(TORCH_ENV)/bin/python tests/released/torch_mode/record.py

need-history: need-python
	@$(NEED) apt git
	@for commit in $$(grep -v '^#' tests/released/releases.txt); do \
	  git cat-file -e $$commit^{commit} 2>/dev/null || { \
	    echo "Release $$commit is not in this checkout's history. It takes a full git clone;" \
	      "in a shallow one, run: git fetch --unshallow" >&2; exit 1; }; \
	done
