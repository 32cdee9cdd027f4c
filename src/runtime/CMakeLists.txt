find_package(OpenCL REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

clpipe_library(runtime check)
target_include_directories(clpipe_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(clpipe_runtime PRIVATE OpenCL::OpenCL)
