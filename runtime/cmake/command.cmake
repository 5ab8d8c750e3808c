# The `samebits` command. It is linked statically, so that a Python wheel can carry it.

file(GLOB samebits_command_sources CONFIGURE_DEPENDS runtime/command/*.c)
add_executable(samebits_command ${samebits_command_sources})
samebits_configure(samebits_command)
target_link_libraries(samebits_command PRIVATE samebits_onnx_static)
target_link_options(samebits_command PRIVATE ${samebits_link_flags})
# In a folder of its own, since on Windows its other files would have the library's names.
set_target_properties(samebits_command PROPERTIES OUTPUT_NAME samebits
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/command)
if(SAMEBITS_INSTALL)
  install(TARGETS samebits_command)
endif()
