# What libsamebits_cuda is made of. The emulator in tests/cuda/ builds the same files without nvcc.

get_filename_component(runtime "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
file(GLOB samebits_cuda_kernels CONFIGURE_DEPENDS "${SAMEBITS_GENERATED_DIR}/cuda/*.cu")
file(GLOB samebits_cuda_host CONFIGURE_DEPENDS
  "${runtime}/cuda/*.c" "${runtime}/ops/*.c" "${SAMEBITS_GENERATED_DIR}/cuda/*.c")
list(APPEND samebits_cuda_host
  "${runtime}/core/checks.c" "${runtime}/core/status.c"
  "${runtime}/self_test/hash.c" "${runtime}/self_test/runner.c"
  "${SAMEBITS_GENERATED_DIR}/signatures.c"
  "${SAMEBITS_GENERATED_DIR}/operations.c" "${SAMEBITS_GENERATED_DIR}/self_test_cases.c")
