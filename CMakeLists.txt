cmake_minimum_required(VERSION 3.21)

file(STRINGS include/samebits.h version_line REGEX "^#define SAMEBITS_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(samebits VERSION ${version} LANGUAGES C
        DESCRIPTION "FP32 inference kernels that give the same bits everywhere")

option(SAMEBITS_BUILD_TESTS "Build the test suites" OFF)
option(SAMEBITS_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SAMEBITS_BUILD_BENCH "Build the benchmark" OFF)
option(SAMEBITS_BUILD_CUDA "Build libsamebits_cuda, which needs nvcc" OFF)
option(SAMEBITS_INSTALL "Add the install rules" ON)
option(SAMEBITS_WERROR "Treat compiler warnings as errors" OFF)
set(SAMEBITS_GENERATED_DIR "${PROJECT_SOURCE_DIR}/generated" CACHE PATH "The generator's output")

# A directory variable, so a parent project that has no build type keeps none.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(runtime/cmake/library.cmake)
include(runtime/cmake/onnx.cmake)
if(SAMEBITS_BUILD_CUDA)
  include(runtime/cmake/cuda.cmake)
endif()
if(SAMEBITS_INSTALL)
  include(runtime/cmake/install.cmake)
endif()

if(SAMEBITS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SAMEBITS_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SAMEBITS_BUILD_BENCH)
  add_subdirectory(tests/bench)
endif()
