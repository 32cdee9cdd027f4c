find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

clpipe_library(suite job)
target_include_directories(clpipe_suite SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
