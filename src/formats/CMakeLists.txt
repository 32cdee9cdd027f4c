find_package(PNG REQUIRED)

clpipe_library(formats types)
target_link_libraries(clpipe_formats PRIVATE PNG::PNG)
clpipe_vectorise(formats)
