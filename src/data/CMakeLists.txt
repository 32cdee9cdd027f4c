find_package(PNG REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

clpipe_library(data expr)
target_link_libraries(clpipe_data PRIVATE PNG::PNG)
target_include_directories(clpipe_data SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
# These let the loops over columns vectorise. None of them changes a result.
target_compile_options(clpipe_data PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
