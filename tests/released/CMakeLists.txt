# The C suites of the release in RELEASE, with its headers and an installed library.
cmake_minimum_required(VERSION 3.21)
project(samebits_released LANGUAGES C)

find_package(samebits 0.1 REQUIRED)
set_target_properties(samebits::samebits samebits::static samebits::skainet PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${RELEASE}/include")

enable_testing()
add_subdirectory("${RELEASE}/tests" tests)
