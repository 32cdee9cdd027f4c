# Only the headers are needed to build: the library is loaded when a kernel is first read.
file(GLOB llvm_folders /usr/lib/llvm-*/include)
find_path(LIBCLANG_INCLUDE_DIR clang-c/Index.h HINTS ${llvm_folders})
if(NOT LIBCLANG_INCLUDE_DIR)
  message(FATAL_ERROR "clang-c/Index.h is missing. Install libclang-dev, or set LIBCLANG_INCLUDE_DIR.")
endif()

clpipe_library(frontend kernel device document)
target_include_directories(clpipe_frontend SYSTEM PRIVATE ${LIBCLANG_INCLUDE_DIR})
target_link_libraries(clpipe_frontend PRIVATE ${CMAKE_DL_LIBS})
