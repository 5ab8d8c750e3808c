# The benchmark, and a module for each peer that is installed. Modules keep the peers apart:
# OpenBLAS and MKL export the same names, and most read their settings as they load.

enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(Threads REQUIRED)

set(SAMEBITS_BENCH_PEERS "" CACHE PATH "A conda environment that holds the benchmark's peers")
set(SAMEBITS_BENCH_ONNXRUNTIME "" CACHE PATH "A Python environment that holds onnxruntime")

# Peers and the peak loop are measured at their best, with products fused into sums.
add_compile_options(-Wall -Wextra -O3 -ffp-contract=fast)

add_executable(bench
  allocations.cc catalogue.cc libraries.cc main.cc options.cc peak.cc race.cc report.cc
  samebits_library.cc shape.cc suite.cc suite_drift.cc suites_alone.cc suites_options.cc
  suites_versus.cc workload.cc)
target_link_libraries(bench PRIVATE samebits::samebits Threads::Threads ${CMAKE_DL_LIBS})
# conda's libraries need conda's C++ runtime, and a process has only the one that it starts with.
set_target_properties(bench PROPERTIES
  BUILD_RPATH "${SAMEBITS_BENCH_PEERS}/lib"
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(misses misses.c)
target_include_directories(misses PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(misses PRIVATE samebits::static)
set_target_properties(misses PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Builds peers/<name>.cc as <name>.so if `header` and `library` are both there.
function(add_peer name header library)
  if(NOT EXISTS "${header}" OR NOT EXISTS "${library}")
    file(REMOVE "${CMAKE_CURRENT_BINARY_DIR}/${name}.so")
    return()
  endif()
  add_library(bench_${name} MODULE peers/${name}.cc)
  set_target_properties(bench_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_include_directories(bench_${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(bench_${name} SYSTEM PRIVATE "${SAMEBITS_BENCH_PEERS}/include")
  if(name STREQUAL "onnxruntime")
    # Opened by its path, since the wheel has no file under the library's soname.
    target_compile_definitions(bench_${name} PRIVATE ONNXRUNTIME_LIBRARY="${library}")
    target_link_libraries(bench_${name} PRIVATE ${CMAKE_DL_LIBS})
  else()
    target_link_libraries(bench_${name} PRIVATE "${library}")
  endif()
  add_dependencies(bench bench_${name})
endfunction()

set(headers "${SAMEBITS_BENCH_PEERS}/include")
set(libraries "${SAMEBITS_BENCH_PEERS}/lib")
add_peer(openblas "${headers}/openblas_config.h" "${libraries}/libopenblas.so")
add_peer(mkl "${headers}/mkl.h" "${libraries}/libmkl_rt.so")
add_peer(onednn "${headers}/dnnl.hpp" "${libraries}/libdnnl.so")

file(GLOB wheel_library
  "${SAMEBITS_BENCH_ONNXRUNTIME}/lib/python*/site-packages/onnxruntime/capi/libonnxruntime.so.*")
add_peer(onnxruntime "${headers}/onnxruntime/core/session/onnxruntime_cxx_api.h" "${wheel_library}")

# Highway alone may come from the system, whose other libraries are too old to be fair peers.
find_file(highway_header hwy/highway.h HINTS "${headers}" NO_CACHE)
find_library(highway_library hwy HINTS "${libraries}" NO_CACHE)
add_peer(highway "${highway_header}" "${highway_library}")
