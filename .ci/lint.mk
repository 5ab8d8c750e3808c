# The linters. generated/ is the generator's to lay out, so none of them reads it.

sources = $(shell find $(wildcard .ci bindings examples include runtime tests) \
                       -name node_modules -prune -o -type f \( $(1) \) -print)
C_SOURCES = $(call sources,-name '*.[ch]' -o -name '*.cc' -o -name '*.[ch]pp')
SCRIPTS = $(call sources,-name '*.sh' -o -path .ci/run -o -path .ci/need)

.PHONY: lint lint-c-format lint-c lint-python lint-shell format

lint: lint-c-format lint-c lint-python lint-shell ## Run every linter and the type checker

lint-c-format:
	@$(NEED) apt clang-format
	@echo clang-format --dry-run && clang-format --dry-run --Werror $(C_SOURCES)

lint-c: need-criterion
	@$(NEED) apt clang-tidy
	cmake -S . -B $(BUILD)/lint --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DSAMEBITS_BUILD_TESTS=ON
	run-clang-tidy -quiet -j $(JOBS) -p $(BUILD)/lint '^$(CURDIR)/(examples|runtime|tests)/'

lint-python: need-python
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy

lint-shell:
	@$(NEED) apt shellcheck
	shellcheck $(SCRIPTS)

format: need-python ## Lay out the hand-written C, C++ and Python
	@$(NEED) apt clang-format
	@echo clang-format -i && clang-format -i $(C_SOURCES)
	$(DEV)/ruff check --quiet --select I --fix
	$(DEV)/ruff format
