find_package(OpenCL REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

clpipe_library(opencl specialize)
target_include_directories(clpipe_opencl SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(clpipe_opencl PRIVATE OpenCL::OpenCL)
