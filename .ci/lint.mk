# The linters. generated/ is the generator's to lay out, so none of them reads it.

sources = $(shell find $(wildcard .ci bindings examples include runtime tests) \
                       -name node_modules -prune -o -type f \( $(1) \) -print)
C_SOURCES = $(call sources,-name '*.[ch]' -o -name '*.cc' -o -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
SCRIPTS = $(call sources,-name '*.sh' -o -path .ci/run -o -path .ci/need)

.PHONY: lint lint-c-format lint-c lint-python lint-shell format

lint: lint-c-format lint-c lint-python lint-shell ## Run every linter and the type checker

lint-c-format:
	@$(NEED) apt clang-format
	@echo clang-format --dry-run && clang-format --dry-run --Werror $(C_SOURCES)

# The static analyser takes most of clang-tidy's time. A sampled run has every other check.
NO_ANALYSER = -checks='-clang-analyzer-*'
TIDY_CHECKS = $(if $(filter-out 100,$(EFFORT)),$(NO_ANALYSER))
TIDY_FILES = clang-tidy --quiet $(TIDY_CHECKS)
TIDY_TREE = run-clang-tidy -quiet -j $(JOBS)
TIDY = $(TIDY_TREE) -p $(BUILD)/lint/once

# The runtime is compiled twice, shared and static; once is enough here. The static analyser is
# slow in Criterion's macros, so the suites get only the other checks and the sanitizers.
lint-c: need-criterion
	@$(NEED) apt clang-tidy jq
	cmake -S . -B $(BUILD)/lint --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DSAMEBITS_BUILD_TESTS=ON
	mkdir -p $(BUILD)/lint/once
	jq 'unique_by(.file)' $(BUILD)/lint/compile_commands.json >$(BUILD)/lint/once/compile_commands.json
	$(TIDY) $(TIDY_CHECKS) '^$(CURDIR)/(examples|runtime)/'
	$(TIDY) $(NO_ANALYSER) '^$(CURDIR)/tests/'
	$(TIDY_FILES) tests/portable/main.c -- -Iinclude -Itests/portable
	$(TIDY_FILES) tests/build/consumer/*.c -- -Iinclude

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
