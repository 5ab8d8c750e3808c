# Installs the libraries, with files for find_package and pkg-config that survive a move.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/samebits)
install(TARGETS samebits samebits_static samebits_skainet EXPORT samebits-targets)
install(FILES include/samebits.h include/samebits_skainet.h TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/samebits)
install(EXPORT samebits-targets NAMESPACE samebits:: DESTINATION ${package_dir})

file(CONFIGURE OUTPUT samebits-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/samebits-targets.cmake")
]])
write_basic_package_version_file(samebits-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/samebits-config.cmake
              ${PROJECT_BINARY_DIR}/samebits-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(samebits_install_pc name description private_libs)
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@include_from_pc@

Name: @name@
Description: @description@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -l@name@ @ARGN@
Libs.private: @private_libs@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
samebits_install_pc(samebits "${PROJECT_DESCRIPTION}" "-pthread -lm")

install(TARGETS samebits_onnx samebits_onnx_static EXPORT samebits-targets)
install(FILES include/samebits_onnx.h TYPE INCLUDE)
samebits_install_pc(samebits_onnx "Runs ONNX files with the same bits everywhere" "-pthread -lm" -lsamebits)

if(SAMEBITS_BUILD_CUDA)
  install(TARGETS samebits_cuda EXPORT samebits-targets)
  install(FILES include/samebits_cuda.h TYPE INCLUDE)
  samebits_install_pc(samebits_cuda "${PROJECT_DESCRIPTION}, on NVIDIA GPUs" "")
endif()
