# The platforms that .ci/run can only emulate, or cannot reach at all.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Windows MSVC, runner: windows-2022 }
          - { name: macOS arm64, runner: macos-15 }
          - { name: Linux arm64, runner: ubuntu-24.04-arm }
    steps:
      - uses: actions/checkout@v4

      - name: Expect NEON
        if: runner.arch == 'ARM64'
        run: echo SAMEBITS_EXPECT_ISA=neon >> "$GITHUB_ENV"

      # These runners' CPUs vary, so Windows is asked: feature 41 is AVX-512F.
      - name: Expect AVX-512 or AVX2
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $signature = '[DllImport("kernel32")] public static extern bool IsProcessorFeaturePresent(int feature);'
          $kernel = Add-Type -MemberDefinition $signature -Name Kernel -PassThru
          $isa = if ($kernel::IsProcessorFeaturePresent(41)) { 'avx512' } else { 'avx2' }
          "SAMEBITS_EXPECT_ISA=$isa" >> $env:GITHUB_ENV

      - name: Configure
        run: >-
          cmake -S tests/platforms -B build/platform -DSAMEBITS_PORTABLE_TESTS=ON
          -DSAMEBITS_TEST_EFFORT=100 -DSAMEBITS_BUILD_EXAMPLES=ON -DSAMEBITS_WERROR=OFF
      - name: Build
        run: cmake --build build/platform --config Release --parallel 4
      - name: Test
        run: ctest --test-dir build/platform --build-config Release --output-on-failure --no-tests=error
