# A project of its own, which takes the library in as a parent would. cuda.mk drives it.
#
#   emulated_suites, device_suites   the same tests, on the emulator and on a GPU
#   emulated_cuda                    drop-in/libsamebits_cuda.so, which computes on host memory
#   tested_cuda                      the real library with the tests' and the benchmark's own calls
cmake_minimum_required(VERSION 3.24)
project(samebits_cuda_tests LANGUAGES C CXX)
enable_testing()

set(SAMEBITS_CPU_LIBRARY samebits::samebits CACHE STRING "The reference; a path saves building it")
get_filename_component(root "${PROJECT_SOURCE_DIR}/../.." ABSOLUTE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)

# The library must withstand this flag, so every test runs with it.
set(CMAKE_CUDA_FLAGS_INIT --use_fast_math)
set(SAMEBITS_BUILD_CUDA ON)
add_subdirectory("${root}" samebits EXCLUDE_FROM_ALL)
enable_language(CUDA)
include("${root}/runtime/cmake/cuda_sources.cmake")

if(Python_EXECUTABLE) # the package for that Python, with this tree's kernels
  add_subdirectory("${root}/bindings/python" python)
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  $<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${SAMEBITS_WERROR}>>:-Werror>)
include_directories("${root}/include" "${root}/runtime" "${root}/tests" "${root}/tests/portable")
include_directories(SYSTEM ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})

# ---- The real library

set(ptx "${PROJECT_BINARY_DIR}/ptx")
file(MAKE_DIRECTORY "${ptx}")
target_compile_options(samebits_cuda_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--keep;--keep-dir=${ptx}>")
samebits_add_cuda_library(tested_cuda support/tiles.c bench/calls.c)

# ---- The emulator

include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native can_tune) # which spares fmaf() a call
set_source_files_properties(${samebits_cuda_kernels} emulator/faulty.cu PROPERTIES LANGUAGE CXX)
# Checking the emulator's own bookkeeping would double the suites' time.
set_source_files_properties(emulator/blocks.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)

function(add_emulated_library target)
  add_library(${target} SHARED ${samebits_cuda_host} ${samebits_cuda_kernels} ${ARGN}
    emulator/blocks.c emulator/fiber.c emulator/runtime.c)
  target_include_directories(${target} BEFORE PUBLIC emulator)
  target_compile_definitions(${target} PRIVATE
    "SAMEBITS_CUDA_API=__attribute__((visibility(\"default\")))")
  target_compile_options(${target} PUBLIC -ffp-contract=off -fno-math-errno -fno-strict-aliasing
    $<$<BOOL:${can_tune}>:-march=native>
    # Only nvcc knows `#pragma unroll`, and the constants that it takes.
    $<$<COMPILE_LANGUAGE:CXX>:-Wno-unknown-pragmas> $<$<COMPILE_LANGUAGE:CXX>:-Wno-unused-variable>)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  # Its own stand-ins, even in a process that has loaded the real CUDA runtime.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
  target_link_libraries(${target} PUBLIC Threads::Threads)
endfunction()

add_emulated_library(sanitized_cuda support/tiles.c)
target_compile_options(sanitized_cuda PUBLIC -g1 $<IF:$<COMPILE_LANGUAGE:CXX>,-Og,-O1> ${sanitize})
target_link_options(sanitized_cuda PUBLIC ${sanitize})

add_emulated_library(emulated_cuda)
target_compile_options(emulated_cuda PRIVATE -O1)
target_compile_definitions(emulated_cuda PRIVATE EMULATOR_ALL_IS_DEVICE=true)
set_target_properties(emulated_cuda PROPERTIES
  OUTPUT_NAME samebits_cuda LIBRARY_OUTPUT_DIRECTORY drop-in)

# ---- The suites

file(GLOB suites CONFIGURE_DEPENDS suites/*.c)

# `place` is emulated or device, and has a folder of further suites.
function(add_suites place)
  file(GLOB own CONFIGURE_DEPENDS suites/${place}/*.c)
  add_executable(${place}_suites ${suites} ${own} support/calls.c support/trial.c support/problems.c
    ../support/data.c ../portable/main.c "${SAMEBITS_GENERATED_DIR}/operations.c")
  target_include_directories(${place}_suites PRIVATE .)
  # A file is a suite, and has a process to itself: after a kernel's fault, CUDA refuses all work.
  foreach(file IN LISTS suites own)
    get_filename_component(suite "${file}" NAME_WE)
    add_test(NAME ${place}/${suite} COMMAND ${place}_suites --filter ${suite}/*)
  endforeach()

  add_executable(${place}_example "${root}/examples/cuda_linear.c")
  add_test(NAME ${place}/example COMMAND ${place}_example)
  add_dependencies(${place}_suites ${place}_example)
  foreach(target ${place}_suites ${place}_example)
    target_link_libraries(${target} PRIVATE ${ARGN} ${SAMEBITS_CPU_LIBRARY} Threads::Threads m)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endforeach()
endfunction()

add_suites(emulated sanitized_cuda)
target_compile_definitions(emulated_suites PRIVATE EMULATED PORTABLE_FORK_EACH_TEST)

find_library(cudart cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
add_suites(device tested_cuda "${cudart}" ${CMAKE_DL_LIBS} rt)
target_compile_options(device_suites PRIVATE -O2)
# Its stream of copies would make every other process wait for its turn on the GPU.
set_tests_properties(device/exhaustive PROPERTIES RUN_SERIAL ON)

foreach(tool memcheck racecheck synccheck)
  foreach(suite attention conv layers matmul sampling)
    add_test(NAME sanitizer/${tool}/${suite} COMMAND compute-sanitizer --tool ${tool}
      --error-exitcode 1 --print-limit 4 $<TARGET_FILE:device_suites> --filter ${suite}/*)
  endforeach()
endforeach()

# ---- Checks of the emulator itself, and of nvcc's output

add_executable(faulty emulator/faulty.cu)
target_link_libraries(faulty PRIVATE sanitized_cuda)
function(expect_report fault report)
  add_test(NAME emulator/${fault} COMMAND faulty ${fault})
  set_tests_properties(emulator/${fault} PROPERTIES PASS_REGULAR_EXPRESSION "${report}")
endfunction()
expect_report(no_fault "^right results")
expect_report(missing_barrier "wrong results")
expect_report(unawaited_copy "wrong results")
expect_report(divergent_barrier "threads diverge")
expect_report(divergent_shuffle "threads diverge")
expect_report(early_read "before it has awaited")
expect_report(copy_overflow "copies to byte 256 of 256")
expect_report(global_overflow "heap-buffer-overflow")
expect_report(shared_overflow "heap-buffer-overflow")
expect_report(misaligned_vector "misaligned address")

add_test(NAME nvcc/output COMMAND "${PROJECT_SOURCE_DIR}/nvcc/check.sh" "${CMAKE_CUDA_COMPILER}"
  "${ptx}" $<TARGET_FILE:samebits::cuda> ${samebits_cuda_kernels})

add_executable(no_device nvcc/no_device.c)
target_link_libraries(no_device PRIVATE samebits::cuda)
add_test(NAME nvcc/no_device COMMAND no_device)
set_tests_properties(nvcc/no_device PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

# The device's suites are among them so that they keep compiling.
add_custom_target(without_gpu)
add_dependencies(without_gpu emulated_suites faulty no_device device_suites)
