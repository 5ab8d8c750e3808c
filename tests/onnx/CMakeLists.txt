# The fuzzer, which needs Clang. onnx.mk builds this.
cmake_minimum_required(VERSION 3.21)
project(samebits_fuzz LANGUAGES C)

# Unoptimised, since a short run takes less time than the compiler would.
set(CMAKE_BUILD_TYPE Debug)
set(CMAKE_C_FLAGS_DEBUG "-gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all")
set(SAMEBITS_INSTALL OFF)
add_subdirectory(../.. samebits EXCLUDE_FROM_ALL)

# Small limits keep each input quick.
target_compile_definitions(samebits_onnx_static PRIVATE
  OX_MAX_ELEMENTS=4096 OX_MAX_BYTES=4000000 OX_MAX_TRIPS=20 OX_MAX_NODES=500)
target_compile_options(samebits_onnx_static PRIVATE -fsanitize=fuzzer-no-link)

add_executable(fuzz fuzz.c)
target_link_libraries(fuzz PRIVATE samebits::onnx_static)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
