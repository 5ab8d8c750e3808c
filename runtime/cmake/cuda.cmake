# libsamebits_cuda. It holds its own copy of the checks and of the CUDA runtime, and so needs
# neither libsamebits nor anything of CUDA's but the driver.

# Machine code for sm_80 to sm_90, and PTX that the driver compiles for any later GPU.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  message(FATAL_ERROR "libsamebits_cuda needs nvcc, not ${CMAKE_CUDA_COMPILER}.")
endif()
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.8)
  message(FATAL_ERROR "libsamebits_cuda needs nvcc 11.8 or later, not ${CMAKE_CUDA_COMPILER_VERSION}.")
endif()
foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
  if(architecture MATCHES "^[0-9]+" AND CMAKE_MATCH_0 LESS 80)
    message(FATAL_ERROR "libsamebits_cuda needs sm_80 or later, but CMAKE_CUDA_ARCHITECTURES has "
                        "${architecture}.")
  endif()
endforeach()

include(runtime/cmake/cuda_sources.cmake)

add_library(samebits_cuda_objects OBJECT ${samebits_cuda_host} ${samebits_cuda_kernels})
samebits_configure(samebits_cuda_objects)
target_include_directories(samebits_cuda_objects SYSTEM PRIVATE
  ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_definitions(samebits_cuda_objects PRIVATE "SAMEBITS_CUDA_API=${samebits_export}")
# Each of these outranks a parent project's --use_fast_math, wherever that stands.
target_compile_options(samebits_cuda_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--ftz=false;--prec-div=true;--prec-sqrt=true>"
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SAMEBITS_WERROR}>>:--Werror=all-warnings>)
set_target_properties(samebits_cuda_objects PROPERTIES
  CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_VISIBILITY_PRESET hidden
  CUDA_SEPARABLE_COMPILATION OFF)

# The tests link the same objects into a library that can also be told which tile to use.
function(samebits_add_cuda_library target)
  add_library(${target} SHARED $<TARGET_OBJECTS:samebits_cuda_objects> ${ARGN})
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  if(NOT WIN32)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
  endif()
endfunction()

samebits_add_cuda_library(samebits_cuda)
target_link_options(samebits_cuda PRIVATE ${samebits_link_flags})
target_include_directories(samebits_cuda INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(samebits_cuda PROPERTIES
  EXPORT_NAME cuda VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(samebits::cuda ALIAS samebits_cuda)
