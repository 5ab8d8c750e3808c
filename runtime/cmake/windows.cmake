# What library.cmake does differently on Windows.

set(samebits_other_os posix)
set(samebits_export "__declspec(dllexport)")
list(APPEND samebits_flags -D_CRT_SECURE_NO_WARNINGS) # getenv is standard C

if(CMAKE_C_COMPILER_ID STREQUAL MSVC AND MSVC_VERSION LESS 1935)
  message(FATAL_ERROR "samebits needs C11 atomics, which came with Visual Studio 2022 17.5.")
elseif(MSVC AND CMAKE_C_COMPILER_ID STREQUAL Clang)
  # clang-cl has atomics anyway, and its /fp:precise still fuses a multiply and an add.
  list(REMOVE_ITEM samebits_flags /experimental:c11atomics)
  list(APPEND samebits_flags /clang:-ffp-contract=off)
endif()

if(MINGW)
  # Thread-local storage would otherwise bring in libgcc's and winpthreads' DLLs.
  list(APPEND samebits_link_flags -static)
endif()

# GCC keeps the stack aligned to only 16 bytes here, yet spills wider vectors with moves that fault
# unless aligned (GCC bug 54412). The assembler can make every such move an unaligned one.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND samebits_architecture STREQUAL x86_64)
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-Wa,-muse-unaligned-vector-move SAMEBITS_HAS_UNALIGNED_MOVES)
  if(NOT SAMEBITS_HAS_UNALIGNED_MOVES)
    message(FATAL_ERROR "With GCC on Windows, samebits needs binutils 2.38 or later.")
  endif()
  list(APPEND samebits_flags -Wa,-muse-unaligned-vector-move)
endif()
