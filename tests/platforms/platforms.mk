.PHONY: test-windows test-avx512 test-avx512-native test-avx512-simde test-neon-loops \
        lint-windows lint-workflows

PLATFORM_TESTS = BUILD=$(abspath $(BUILD)) $(PYTEST)
cpu_has = $(shell for flag in $(1); do grep -qsw $$flag /proc/cpuinfo || exit; done; echo yes)
HAS_AVX512 = $(call cpu_has,avx512f avx512dq avx512bw avx512vl)

# $(call platform_build,TREE,OPTIONS) is cmake_build for tests/platforms/CMakeLists.txt.
define platform_build
cmake -S tests/platforms -B $(BUILD)/$(1) --log-level=WARNING $(2) $(CMAKE_FLAGS)
cmake --build $(BUILD)/$(1) --parallel $(JOBS)
endef
platform_test = ctest --test-dir $(BUILD)/$(1) --output-on-failure --no-tests=error

test-windows: export WINEPREFIX = $(abspath $(TOOLS))/wine
test-windows: export WINEDEBUG = -all
# No offer to download Mono or Gecko, no desktop entries, and no debugger waiting after a crash.
test-windows: export WINEDLLOVERRIDES = mscoree,mshtml,winemenubuilder.exe,winedbg.exe=
test-windows: export SAMEBITS_EXPECT_ISA = \
  $(if $(HAS_AVX512),avx512,$(if $(call cpu_has,avx2 fma),avx2,sse2))
test-windows: need-python ## Cross-build with MinGW, check the DLLs and run the suites under Wine
	@$(NEED) apt cmake gcc-mingw-w64-x86-64-win32 wine wine64
	$(call platform_build,windows,--toolchain $(CURDIR)/tests/platforms/mingw.cmake)
	$(PLATFORM_TESTS) tests/platforms/test_dlls.py
	wineboot --init >/dev/null 2>&1
	$(call platform_test,windows); status=$$?; wineserver --wait; exit $$status

test-avx512: need-python ## Run the kernel suites on AVX-512 or SIMDe; check x86 loops for spills
	@$(NEED) apt cmake gcc libc6-dev clang
	$(PLATFORM_TESTS) tests/platforms/test_spills.py -k avx
	$(MAKE) test-avx512-$(if $(HAS_AVX512),native,simde)

test-avx512-native test-avx512-simde: export SAMEBITS_EXPECT_ISA = avx512
test-avx512-native: need-criterion
	$(call cmake_build,release,-DSAMEBITS_BUILD_TESTS=ON)
	$(call platform_test,release) --tests-regex kernel

# The run under qemu, which has no AVX-512, shows that the emulation needs none.
test-avx512-simde: need-compiler ## Run the kernel suites on AVX-512 through SIMDe, on any AVX2 CPU
	@$(NEED) apt libsimde-dev qemu-user
	$(call platform_build,simde,-DSAMEBITS_SIMDE=ON -DSAMEBITS_PORTABLE_TESTS=ON)
	$(call platform_test,simde) --tests-regex kernel
	qemu-x86_64 -cpu max,-avx512f $(BUILD)/simde/bin/samebits_kernel_tests --filter 'contexts/*'

test-aarch64: test-neon-loops
test-neon-loops: need-python
	@$(NEED) apt cmake gcc-aarch64-linux-gnu libc6-dev-arm64-cross clang llvm-19
	$(PLATFORM_TESTS) -s tests/platforms/test_spills.py tests/platforms/test_neon_loops.py -k neon

lint: lint-windows lint-workflows
lint-windows:
	@$(NEED) apt clang-tidy gcc-mingw-w64-x86-64-win32
	$(TIDY_FILES) runtime/platform/os_win32.c runtime/platform/cpu_count.c tests/platforms/windows/*.c -- \
	  --target=x86_64-w64-mingw32 -std=c11 -Iinclude -Iruntime -Itests -Itests/portable \
	  $(foreach name,SAMEBITS SKAINET PLUGIN,-D$(name)_DLL='"a.dll"')

lint-workflows:
	@$(NEED) conda $(TOOLS)/actionlint actionlint
	$(TOOLS)/actionlint/bin/actionlint .github/workflows/*.yml
