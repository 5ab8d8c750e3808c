# The ONNX engine. Each of its libraries links the core of the same kind.

file(GLOB_RECURSE samebits_onnx_sources CONFIGURE_DEPENDS runtime/onnx/*.c)
list(FILTER samebits_onnx_sources EXCLUDE REGEX "/runtime/onnx/operators/")

# They export nothing, so both libraries can share one build of them.
file(GLOB sources CONFIGURE_DEPENDS runtime/onnx/operators/*.c)
add_library(samebits_onnx_operators OBJECT ${sources})
samebits_configure(samebits_onnx_operators)
list(APPEND samebits_onnx_sources $<TARGET_OBJECTS:samebits_onnx_operators>)

add_library(samebits_onnx ${samebits_library_type} ${samebits_onnx_sources})
target_compile_definitions(samebits_onnx PRIVATE "SAMEBITS_ONNX_API=${samebits_export}")
target_link_libraries(samebits_onnx PUBLIC samebits)
target_link_options(samebits_onnx PRIVATE ${samebits_link_flags})
set_target_properties(samebits_onnx PROPERTIES EXPORT_NAME onnx VERSION ${PROJECT_VERSION} SOVERSION 0
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>) # the core is beside it

add_library(samebits_onnx_static STATIC ${samebits_onnx_sources})
target_link_libraries(samebits_onnx_static PUBLIC samebits_static)
set_target_properties(samebits_onnx_static PROPERTIES EXPORT_NAME onnx_static)
get_target_property(core_archive samebits_static OUTPUT_NAME)
if(core_archive)
  set_target_properties(samebits_onnx_static PROPERTIES OUTPUT_NAME samebits_onnx)
endif()

foreach(target samebits_onnx samebits_onnx_static)
  samebits_configure(${target})
  if(EMSCRIPTEN) # failures use longjmp, which would otherwise need Emscripten's JavaScript
    target_compile_options(${target} PRIVATE -sSUPPORT_LONGJMP=wasm)
    target_link_options(${target} INTERFACE -sSUPPORT_LONGJMP=wasm)
  endif()
endforeach()

add_library(samebits::onnx ALIAS samebits_onnx)
add_library(samebits::onnx_static ALIAS samebits_onnx_static)
