cmake_minimum_required(VERSION 3.22)
project(upsweep VERSION 0.1.0 DESCRIPTION "Data-parallel primitives, compiled at run time" LANGUAGES C CXX)

option(UPSWEEP_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(UPSWEEP_TESTS "Build the tests" OFF)
option(UPSWEEP_BENCH "Build upsweep-bench" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The library finds its device modules in its own folder.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-ffp-contract=off>")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_subdirectory(src)
include(cmake/install.cmake)

if(UPSWEEP_EXAMPLES OR UPSWEEP_TESTS)
  add_subdirectory(examples)
endif()
if(UPSWEEP_BENCH)
  add_subdirectory(bench)
endif()
if(UPSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
