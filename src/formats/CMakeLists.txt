find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

clpipe_library(formats types)
target_link_libraries(clpipe_formats PRIVATE JPEG::JPEG PNG::PNG)
clpipe_vectorise(formats)
