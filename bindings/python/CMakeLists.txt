# The extension module. pyproject.toml at the root builds it, through scikit-build-core.
cmake_minimum_required(VERSION 3.21)
project(samebits_python LANGUAGES C)

if(NOT TARGET samebits::static) # tests/cuda/ has the libraries already
  set(SAMEBITS_INSTALL OFF CACHE BOOL "")
  add_subdirectory(../.. library EXCLUDE_FROM_ALL)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_COMPONENT) # empty for interpreters that have no stable ABI
  set(stable_abi USE_SABI 3.11)
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(_native MODULE ${stable_abi} WITH_SOABI ${sources})
target_include_directories(_native PRIVATE ../../runtime) # for the table of operations
target_link_libraries(_native PRIVATE samebits::static $<$<BOOL:${UNIX}>:m>) # m for <fenv.h>
set_target_properties(_native PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)

target_sources(_native PRIVATE native/onnx.c)
target_link_libraries(_native PRIVATE samebits::onnx_static)

# The shared library's options keep fast-math start-up code, and so flush-to-zero, out of Python.
target_link_options(_native PRIVATE $<TARGET_PROPERTY:samebits,LINK_OPTIONS>)

install(TARGETS _native LIBRARY DESTINATION samebits)

if(SKBUILD)
  add_dependencies(_native samebits_command)
  install(PROGRAMS $<TARGET_FILE:samebits_command> DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()

# Not linked: samebits/_gpu.py loads it, by its name without a version.
if(TARGET samebits::cuda)
  add_dependencies(_native samebits_cuda)
  install(PROGRAMS $<TARGET_FILE:samebits::cuda> DESTINATION samebits
    RENAME ${CMAKE_SHARED_LIBRARY_PREFIX}samebits_cuda${CMAKE_SHARED_LIBRARY_SUFFIX})
endif()
