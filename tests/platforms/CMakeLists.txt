# The library and its suites, with what one platform adds. platforms.mk and the workflow build this.
cmake_minimum_required(VERSION 3.21)
project(samebits_platforms LANGUAGES C)

option(SAMEBITS_SIMDE "Emulate the avx512 kernels' instructions with AVX2" OFF)
set(SAMEBITS_BUILD_TESTS ON CACHE BOOL "")
set(SAMEBITS_WERROR ON CACHE BOOL "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
# Windows looks for a DLL beside the program.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

enable_testing()
get_filename_component(root ../.. ABSOLUTE)
add_subdirectory("${root}" samebits)

if(SAMEBITS_SIMDE)
  # simde/ comes first on these files' include path. SIMDe's own warnings are not ours to fix.
  set(shim "${CMAKE_CURRENT_SOURCE_DIR}/simde")
  file(GLOB sources "${SAMEBITS_GENERATED_DIR}/avx512/*.c")
  set_source_files_properties(${sources} DIRECTORY "${root}" PROPERTIES
    COMPILE_OPTIONS "-mavx2;-mfma;-O1;-w;-Wno-psabi" INCLUDE_DIRECTORIES "${shim}")
endif()

if(WIN32)
  # A plug-in that embeds the static library, and calls it while being unloaded.
  add_library(plugin SHARED windows/plugin.c)
  target_link_libraries(plugin PRIVATE samebits::static)
  target_link_options(plugin PRIVATE $<$<BOOL:${MINGW}>:-static>)

  add_executable(exiting_host windows/exiting_host.c)

  add_executable(samebits_windows_tests windows/cpu_count.c windows/dll.c)
  target_link_libraries(samebits_windows_tests PRIVATE samebits_test_support)
  add_dependencies(samebits_windows_tests samebits samebits_skainet plugin exiting_host)
  target_compile_definitions(samebits_windows_tests PRIVATE
    SAMEBITS_DLL="$<TARGET_FILE_NAME:samebits>" SKAINET_DLL="$<TARGET_FILE_NAME:samebits_skainet>"
    PLUGIN_DLL="$<TARGET_FILE_NAME:plugin>")
  add_test(NAME samebits_windows_tests COMMAND samebits_windows_tests)
  set_tests_properties(samebits_windows_tests PROPERTIES TIMEOUT 180) # a deadlock must fail
endif()
