find_package(OpenCL REQUIRED)

# Other folders take only its headers.
add_library(clpipe_recorder INTERFACE)

# It is loaded into programs that have no sanitizer, and that may bring an older C++ library.
add_library(clpipe_layer MODULE)
clpipe_folder_sources(clpipe_layer ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(clpipe_layer PRIVATE ${PROJECT_SOURCE_DIR}/src ${OpenCL_INCLUDE_DIRS})
target_compile_options(clpipe_layer PRIVATE -fno-sanitize=all)
target_link_options(clpipe_layer PRIVATE -fno-sanitize=all -static-libstdc++
                    LINKER:--exclude-libs,ALL,--gc-sections,-Bsymbolic,-z,nodelete,-z,defs)
set_target_properties(clpipe_layer PROPERTIES OUTPUT_NAME clpipe-capture LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
