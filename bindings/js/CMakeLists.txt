# The package's modules for one ISA: small and full, each with shared memory and without. js.mk runs
# this under emcmake, with SAMEBITS_RELAXED_SIMD on and off.
cmake_minimum_required(VERSION 3.21)
project(samebits_js LANGUAGES C)

get_filename_component(root ../.. ABSOLUTE)
set(SAMEBITS_INSTALL OFF)
# Atomics are valid on either kind of memory, so the two modules share their objects.
add_compile_options(-matomics -mbulk-memory)
# Emscripten compiles each system library on first use. These are not needed.
add_link_options(-sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0)
add_subdirectory(${root} samebits EXCLUDE_FROM_ALL)
# A module is downloaded. This is the planning around the kernels, which stay as fast as they can be.
target_compile_options(samebits_static PRIVATE -Os)

# Everything in a public header is exported, so a new C function needs no entry here.
function(read_exports variable name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/include/${name})
  file(READ ${root}/include/${name} header)
  string(REGEX MATCHALL "_API [a-z][a-z0-9_ *]+\\(" exports "${header}")
  list(TRANSFORM exports REPLACE ".*[ *](samebits_[a-z0-9_]+)\\(" "_\\1")
  set(${variable} ${exports} PARENT_SCOPE)
endfunction()
read_exports(static_exports samebits.h)
read_exports(onnx_static_exports samebits_onnx.h)
list(APPEND onnx_static_exports ${static_exports})
set(small_exports ${static_exports})
list(FILTER small_exports EXCLUDE REGEX samebits_apply)

# Takes the place of the library's own status.c, the one user of thread-local storage. Without
# pthreads nothing sets that up, and wasm-ld 19 lays it over other data. An instance has one caller.
add_library(one_status OBJECT ${root}/runtime/core/status.c)
target_include_directories(one_status PRIVATE ${root}/include ${root}/runtime)
target_compile_definitions(one_status PRIVATE _Thread_local=)
target_compile_definitions(samebits_onnx_static PRIVATE _Thread_local=) # for its own message

set(isa wasm_simd128)
if(SAMEBITS_RELAXED_SIMD)
  set(isa wasm_relaxed)
endif()

# Takes the place of the library's tables, so that the linker leaves out the other ISAs and the
# kernels that only samebits_apply() uses.
add_library(small_tables OBJECT ${SAMEBITS_GENERATED_DIR}/isas.c ${SAMEBITS_GENERATED_DIR}/${isa}/table.c)
target_include_directories(small_tables PRIVATE ${root}/include ${root}/runtime)
string(TOUPPER SB_WITH_${isa} with_isa)
target_compile_definitions(small_tables PRIVATE ${with_isa} SB_WITHOUT_APPLY)

# `contents` is small, static or onnx_static.
function(add_module name contents)
  add_executable(${name} module/fields.c module/team.c)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wconversion)
  if(contents STREQUAL small)
    target_link_libraries(${name} PRIVATE one_status small_tables samebits::static)
  else()
    target_link_libraries(${name} PRIVATE one_status samebits::${contents})
  endif()
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)
  list(JOIN ${contents}_exports "," exports)
  target_link_options(${name} PRIVATE --no-entry -sSTANDALONE_WASM -sIMPORTED_MEMORY
    -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=1MB -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=256KB
    -sEXPORTED_FUNCTIONS=${exports},_aligned_alloc,_free ${ARGN})
endfunction()

add_module(${isa} small)
add_module(${isa}_full onnx_static)
# The C library is the one for a single thread. That is sound: tasks neither allocate nor fail, so
# workers take only memcpy and memset from it.
set(shared -Wl,--shared-memory,--no-check-features,--export=__stack_pointer)
add_module(${isa}_shared small ${shared})
add_module(${isa}_full_shared onnx_static ${shared})
# Stands for the full module in tests that need no ONNX engine.
add_module(without_onnx static)

add_executable(plain_dot EXCLUDE_FROM_ALL bench/plain_dot.c)
set_target_properties(plain_dot PROPERTIES SUFFIX .wasm)
target_compile_options(plain_dot PRIVATE -msimd128)
target_link_options(plain_dot PRIVATE --no-entry -sSTANDALONE_WASM -sINITIAL_MEMORY=64MB
  -sEXPORTED_FUNCTIONS=_plain_dot,_aligned_alloc,_free)

# The C suites run on the objects that the package ships: on pthreads in one build, alone in the other.
if(SAMEBITS_BUILD_TESTS)
  target_link_options(samebits_kernel_tests PRIVATE
    -O1 --pre-js=${CMAKE_CURRENT_SOURCE_DIR}/tests/inherit-environment.js)
  if(SAMEBITS_RELAXED_SIMD)
    target_compile_options(samebits_test_support PUBLIC -pthread)
    target_link_options(samebits_kernel_tests PRIVATE
      -pthread -sPROXY_TO_PTHREAD -sPTHREAD_POOL_SIZE=12 -Wno-pthreads-mem-growth)
  else()
    target_sources(samebits_kernel_tests PRIVATE $<TARGET_OBJECTS:one_status>)
  endif()
endif()
