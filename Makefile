# A front for CMake. Each target installs what it is missing (see .ci/need); `make help` lists them.
# An area adds its own targets, and its own prerequisites to `lint`, in a .mk file of its own.

BUILD ?= build
TOOLS ?= build/tools
PREFIX ?= /usr/local
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

.DEFAULT_GOAL := all
# Targets share build trees and apt's lock. The builds themselves run JOBS at a time.
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

NEED := .ci/need
DEV := $(TOOLS)/dev/bin
PYTEST := $(DEV)/python -m pytest -q
RELEASE := $(BUILD)/release

# $(call cmake_build,TREE,OPTIONS) configures and builds $(BUILD)/TREE.
define cmake_build
cmake -S . -B $(BUILD)/$(1) --log-level=WARNING $(2) $(CMAKE_FLAGS)
cmake --build $(BUILD)/$(1) --parallel $(JOBS)
endef

# $(call cmake_test,TREE,OPTIONS) does the same with the C suites, and runs them.
define cmake_test
$(call cmake_build,$(1),-DSAMEBITS_BUILD_TESTS=ON $(2))
ctest --test-dir $(BUILD)/$(1) --output-on-failure --no-tests=error
endef

# At -O3 the instrumented tiles take minutes to compile.
sanitize = -DCMAKE_C_FLAGS='-g1 -fsanitize=$(1) -fno-sanitize-recover=all' -DCMAKE_C_FLAGS_RELEASE=-O1

.PHONY: all demo install clean help regen check-generated need-compiler need-criterion need-python \
        test test-asan test-tsan test-aarch64 test-full

all: need-compiler ## Build the libraries and the examples
	$(call cmake_build,release,-DSAMEBITS_BUILD_TESTS=OFF)

demo: all ## Show the speed, and one hash across ISAs, threads and batch sizes
	$(RELEASE)/examples/demo

install: all ## Install under PREFIX (default /usr/local); DESTDIR is honoured
	cmake --install $(RELEASE) --prefix $(PREFIX)

regen: need-python ## Prove the kernels against gen/reduction.toml and rewrite generated/
	$(DEV)/python -m gen

check-generated: need-python ## Fail if generated/ is not what `make regen` would write
	$(DEV)/python -m gen --check

test: check-generated need-criterion ## Run the C suites, and test the generator and the layers
	$(call cmake_test,release)
	$(PYTEST) tests/generator tests/layers

test-asan: need-criterion ## Run the C suites under AddressSanitizer and UBSan
	$(call cmake_test,asan,$(call sanitize,address -fsanitize=undefined))

test-tsan: need-criterion ## Run the C suites under ThreadSanitizer
	$(call cmake_test,tsan,$(call sanitize,thread))

test-aarch64: export SAMEBITS_EXPECT_ISA = neon
test-aarch64: ## Run the kernel suites on NEON under qemu
	@$(NEED) apt cmake gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	$(call cmake_test,aarch64,--toolchain $(CURDIR)/tests/toolchains/aarch64-linux.cmake)

test-full: ## Run all that .ci/run does with no sampling, and test-specs
	MAKEFLAGS= .ci/run --full

clean: ## Remove the build trees; keep the installed tools
	rm -rf $(dir $(wildcard $(BUILD)/*/CMakeCache.txt))

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

need-compiler:
	@$(NEED) apt gcc libc6-dev cmake

need-criterion: need-compiler
	@$(NEED) apt libcriterion-dev pkgconf

need-python:
	@$(NEED) venv $(TOOLS)/dev .ci/requirements.txt

include .ci/lint.mk $(wildcard tests/*/*.mk bindings/*/*.mk)
