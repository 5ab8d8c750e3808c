# The suites' folders mirror runtime/'s. samebits_kernel_tests runs on every platform, and
# samebits_system_tests holds the files in the linux/ subfolders. Both take --filter 'suite/*'.

option(SAMEBITS_PORTABLE_TESTS "Run the suites without Criterion" OFF)
# Criterion maps memory at addresses that ThreadSanitizer reserves.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,]*thread")
  set(SAMEBITS_PORTABLE_TESTS ON)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  set(native_linux ON)
endif()

set(SAMEBITS_TEST_EFFORT "" CACHE STRING
    "Percentage of the sampled cases to run; default: 100, or 15 with a sanitizer or no Criterion")

set(timeout 900)
if(SAMEBITS_TEST_EFFORT)
  set(effort ${SAMEBITS_TEST_EFFORT})
  set(timeout 7200) # every case, under an emulator or a sanitizer
elseif(SAMEBITS_PORTABLE_TESTS OR CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set(effort 15)
else()
  set(effort 100)
endif()

get_filename_component(root "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)

# ---- The spec and the known answers are compiled in, so that no kernel test needs a file system.

include(support/read_inputs.cmake)
set(spec "${root}/gen/reduction.toml")
set(answers "${CMAKE_CURRENT_SOURCE_DIR}/known-answers.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${spec}" "${answers}")
read_order("${spec}" order)
read_known_answers("${answers}" known_answers)
configure_file(support/test_inputs.h.in test_inputs.h @ONLY)

file(GLOB pin_files CONFIGURE_DEPENDS pins/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pin_files})
foreach(path IN LISTS pin_files)
  file(STRINGS "${path}" lines)
  list(JOIN lines "\",\n\"" text)
  string(APPEND pinned_calls "\"${text}\",\n")
endforeach()
file(CONFIGURE OUTPUT pinned_calls.inc CONTENT "@pinned_calls@" @ONLY)

# ---- What the executables share

find_package(Threads)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(samebits_test_support OBJECT ${support_sources})
target_compile_features(samebits_test_support PUBLIC c_std_11)
target_include_directories(samebits_test_support PUBLIC
  "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}" "${root}/runtime"
  "${SAMEBITS_GENERATED_DIR}")
target_link_libraries(samebits_test_support PUBLIC samebits::static ${CMAKE_THREAD_LIBS_INIT})
if(MSVC)
  target_compile_definitions(samebits_test_support PUBLIC _CRT_SECURE_NO_WARNINGS)
  target_compile_options(samebits_test_support PUBLIC
    $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
else()
  # The evaluator must round as it is written, whatever flags the library is being tried with.
  target_compile_options(samebits_test_support PUBLIC
    -fno-fast-math -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(samebits_test_support PUBLIC m)
endif()

if(SAMEBITS_PORTABLE_TESTS)
  target_sources(samebits_test_support PRIVATE portable/main.c)
  target_include_directories(samebits_test_support BEFORE PUBLIC portable)
  if(native_linux)
    target_compile_definitions(samebits_test_support PRIVATE PORTABLE_FORK_EACH_TEST)
  endif()
else()
  find_path(CRITERION_INCLUDE_DIR criterion/criterion.h)
  find_library(CRITERION_LIBRARY criterion)
  if(NOT CRITERION_INCLUDE_DIR OR NOT CRITERION_LIBRARY)
    message(FATAL_ERROR "Criterion was not found. Install it (Debian: libcriterion-dev), "
                        "or do without it: -DSAMEBITS_PORTABLE_TESTS=ON.")
  endif()
  target_include_directories(samebits_test_support SYSTEM PUBLIC "${CRITERION_INCLUDE_DIR}")
  target_link_libraries(samebits_test_support PUBLIC "${CRITERION_LIBRARY}")
endif()

function(add_suites target pattern)
  set(folders platform threads core ops cpu self_test skainet ${ARGN})
  list(TRANSFORM folders APPEND /${pattern})
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE samebits_test_support)
  add_test(NAME ${target} COMMAND ${target})
  # Criterion passes a test whose process fails after the test's body, as on a sanitizer's report.
  set_tests_properties(${target} PROPERTIES
    TIMEOUT ${timeout} FAIL_REGULAR_EXPRESSION "Sanitizer:;runtime error:;crashed during")
endfunction()

# ---- The tests

add_suites(samebits_kernel_tests *.c)
if(EMSCRIPTEN)
  target_link_options(samebits_kernel_tests PRIVATE
    -sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME -sSTACK_SIZE=1MB)
endif()

if(native_linux)
  add_suites(samebits_system_tests linux/*.c support)
  # The shared libraries are opened with dlopen, so that they can be unloaded too.
  add_dependencies(samebits_system_tests samebits::samebits samebits::skainet)
  target_link_libraries(samebits_system_tests PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(samebits_system_tests PRIVATE _GNU_SOURCE
    SAMEBITS_LIBRARY="$<TARGET_FILE:samebits::samebits>"
    SKAINET_LIBRARY="$<TARGET_FILE:samebits::skainet>")
  foreach(function malloc calloc realloc aligned_alloc posix_memalign pthread_create fopen)
    target_link_options(samebits_system_tests PRIVATE "LINKER:--wrap=${function}")
  endforeach()
endif()

add_test(NAME samebits_spec_spellings
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/support/spec_spellings.cmake")
