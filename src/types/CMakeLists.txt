find_package(OpenCL REQUIRED)

clpipe_library(types base)
clpipe_vectorise_at_O2(types)
# Only the constants and cl_half.h are used here, so nothing is linked.
target_include_directories(clpipe_types SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
