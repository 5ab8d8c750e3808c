# A user's project. It takes samebits from SAMEBITS_SOURCE if that is set, and otherwise from an
# installation. It enables the one LANGUAGE, as a project in C or in C++ alone would.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES ${LANGUAGE})

if(SAMEBITS_SOURCE)
  add_subdirectory(${SAMEBITS_SOURCE} samebits)
else()
  find_package(samebits 0.1 REQUIRED)
endif()

set_source_files_properties(report.c skainet.c PROPERTIES LANGUAGE ${LANGUAGE})

add_executable(report_shared report.c)
target_link_libraries(report_shared PRIVATE samebits::samebits)

add_executable(report_static report.c)
target_link_libraries(report_static PRIVATE samebits::static)

add_executable(skainet skainet.c)
target_link_libraries(skainet PRIVATE samebits::skainet)
