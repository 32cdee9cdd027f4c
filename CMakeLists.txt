cmake_minimum_required(VERSION 3.22)
project(clpipe VERSION 0.1.0 DESCRIPTION "Declarative OpenCL pipeline runner" LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(CLPIPE_TESTS "Build the tests" ON)
option(CLPIPE_BENCH "Build the benchmark's baseline programs" OFF)
option(CLPIPE_WERROR "Treat warnings as errors" OFF)
option(CLPIPE_UNITY "Compile each folder as one unit, which parses heavy headers once" ON)

# Contraction would make seeded data and formulas differ between processors.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -ffp-contract=off)
if(CLPIPE_WERROR)
  add_compile_options(-Werror)
endif()
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)

include(GNUInstallDirs)
include(cmake/Folders.cmake)
add_subdirectory(src)
include(cmake/Install.cmake)

if(CLPIPE_BENCH)
  add_subdirectory(bench)
endif()

if(CLPIPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
