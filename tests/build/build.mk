.PHONY: test-build test-specs

# The tests run make in copies of the tree, which share this tree's tools.
BUILD_TESTS = TOOLS=$(abspath $(TOOLS)) $(PYTEST) tests/build

test-build: need-criterion need-python ## Test installing, linking, flags, old CPUs and edited specs
	@$(NEED) apt g++ clang qemu-user
	$(BUILD_TESTS) -k 'not single_key'

test-specs: need-criterion need-python ## Run `make regen test` after each one-key change of the spec
	$(BUILD_TESTS) -k single_key --verbosity=1
