find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

clpipe_library(data expr formats document)
target_include_directories(clpipe_data SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
clpipe_vectorise(data)
