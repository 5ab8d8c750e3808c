# The shared, static and SKaiNET libraries.

include(CheckCCompilerFlag)
include(CheckSymbolExists)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

# From the compiler, since CMAKE_SYSTEM_PROCESSOR is wrong under -m32 and in some cross builds.
function(samebits_detect_architecture name)
  foreach(macro IN LISTS ARGN)
    check_symbol_exists(${macro} "" SAMEBITS_HAS${macro})
    if(SAMEBITS_HAS${macro})
      set(samebits_architecture ${name} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
samebits_detect_architecture(x86_64 __x86_64__ _M_X64)
samebits_detect_architecture(aarch64 __aarch64__)
samebits_detect_architecture(wasm32 __wasm32__)

# These come after the user's and the parent project's flags, and so undo any fast-math there.
if(MSVC)
  set(samebits_flags /fp:precise /W3 /experimental:c11atomics $<$<BOOL:${SAMEBITS_WERROR}>:/WX>)
else()
  set(samebits_flags -fno-fast-math -ffp-contract=off -fno-math-errno -fno-lto
      # Clang's -fno-fast-math covers this one, which it would take as a wish for strict traps.
      $<$<C_COMPILER_ID:GNU>:-fno-unsafe-math-optimizations>
      -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${SAMEBITS_WERROR}>:-Werror>)
  # A fast-math or -Ofast link adds start-up code that turns on flush-to-zero in the whole process.
  set(samebits_link_flags -fno-fast-math -fno-unsafe-math-optimizations -O2)
endif()

# A platform's file may change the variables above, and these.
set(samebits_other_os win32)
set(samebits_library_type SHARED)
set(samebits_omitted_isas "")
set(samebits_export "__attribute__((visibility(\"default\")))")
if(WIN32)
  include(runtime/cmake/windows.cmake)
elseif(samebits_architecture STREQUAL wasm32)
  include(runtime/cmake/wasm.cmake)
endif()

function(samebits_configure target)
  target_include_directories(${target} PRIVATE include runtime)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${samebits_flags}>")
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
    INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
endfunction()

add_library(samebits_kernels OBJECT)
samebits_configure(samebits_kernels)

function(samebits_add_generated)
  list(TRANSFORM ARGN PREPEND "${SAMEBITS_GENERATED_DIR}/")
  target_sources(samebits_kernels PRIVATE ${ARGN})
endfunction()

# Only an ISA's own files get its flags, so the rest of the library runs on any CPU.
function(samebits_add_isa name)
  cmake_parse_arguments(PARSE_ARGV 1 isa "" "ARCHITECTURE;FLAGS;MSVC_FLAGS;DOT_PRODUCT_FLAG" SOURCES)
  if(NOT isa_ARCHITECTURE MATCHES "^(any|${samebits_architecture})$" OR name IN_LIST samebits_omitted_isas)
    return()
  endif()
  samebits_add_generated(${isa_SOURCES})
  list(TRANSFORM isa_SOURCES PREPEND "${SAMEBITS_GENERATED_DIR}/")
  if(MSVC)
    set(isa_FLAGS "${isa_MSVC_FLAGS}")
  endif()
  separate_arguments(flags NATIVE_COMMAND "${isa_FLAGS}")
  set_source_files_properties(${isa_SOURCES} PROPERTIES COMPILE_OPTIONS "${flags}")
  # Otherwise GCC moves each of a formula's chains of steps together, and so undoes their overlap.
  list(FILTER isa_SOURCES INCLUDE REGEX "/(twins|float64)\\.c$")
  set_property(SOURCE ${isa_SOURCES} APPEND PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-tree-ter>)
  string(TOUPPER ${name} upper)
  # An older compiler builds the library without these tiles.
  if(isa_DOT_PRODUCT_FLAG AND NOT MSVC)
    check_c_compiler_flag(${isa_DOT_PRODUCT_FLAG} SAMEBITS_HAS_${upper}_DOT_PRODUCT)
    if(SAMEBITS_HAS_${upper}_DOT_PRODUCT)
      set_property(SOURCE "${SAMEBITS_GENERATED_DIR}/${name}/dot_product_tiles.c" APPEND
        PROPERTY COMPILE_OPTIONS ${isa_DOT_PRODUCT_FLAG})
    endif()
  endif()
  target_compile_definitions(samebits_kernels PRIVATE SB_WITH_${upper})
endfunction()

include("${SAMEBITS_GENERATED_DIR}/sources.cmake")

set(samebits_runtime "")
foreach(folder platform threads core ops cpu self_test)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/${folder}/*.c)
  list(APPEND samebits_runtime ${sources})
endforeach()
list(FILTER samebits_runtime EXCLUDE REGEX "/platform/os_${samebits_other_os}\\.c$")

add_library(samebits ${samebits_library_type} ${samebits_runtime} $<TARGET_OBJECTS:samebits_kernels>)
target_compile_definitions(samebits PRIVATE "SAMEBITS_API=${samebits_export}")

# Its symbols stay hidden, so a library that embeds it exports none of them.
add_library(samebits_static STATIC ${samebits_runtime} $<TARGET_OBJECTS:samebits_kernels>)
set_target_properties(samebits_static PROPERTIES EXPORT_NAME static)
# Unless the first library has that file: as its import library (samebits.lib), or as its archive.
if(samebits_library_type STREQUAL SHARED
   AND NOT "${CMAKE_IMPORT_LIBRARY_SUFFIX}" STREQUAL "${CMAKE_STATIC_LIBRARY_SUFFIX}")
  set_target_properties(samebits_static PROPERTIES OUTPUT_NAME samebits)
endif()

add_library(samebits_skainet ${samebits_library_type} runtime/skainet/skainet.c)
target_compile_definitions(samebits_skainet PRIVATE "SAMEBITS_SKAINET_API=${samebits_export}")
target_link_libraries(samebits_skainet PRIVATE samebits_static)
set_target_properties(samebits_skainet PROPERTIES EXPORT_NAME skainet)

foreach(target samebits samebits_static samebits_skainet)
  samebits_configure(${target})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE Threads::Threads)
endforeach()
foreach(target samebits samebits_skainet)
  target_link_options(${target} PRIVATE ${samebits_link_flags})
  # Programs keep working with every later release, so the soname never changes.
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endforeach()
if(UNIX) # for <fenv.h>, and for sqrtf where the compiler does not use the instruction
  target_link_libraries(samebits PRIVATE m)
  target_link_libraries(samebits_static PRIVATE m)
endif()

add_library(samebits::samebits ALIAS samebits)
add_library(samebits::static ALIAS samebits_static)
add_library(samebits::skainet ALIAS samebits_skainet)
