find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

clpipe_library(commands isolate report)
target_include_directories(clpipe_commands SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
