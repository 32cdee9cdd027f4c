find_package(OpenCL REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)

clpipe_library(capture engine recorder)
target_include_directories(clpipe_capture SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})
target_link_libraries(clpipe_capture PRIVATE ${DW_LIBRARY})
