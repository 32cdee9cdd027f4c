find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)

# A program such as a user would capture. It makes mistakes on purpose, so it has no sanitizer.
add_executable(host_program main.cpp)
clpipe_folder_sources(host_program ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(host_program PRIVATE OpenCL::OpenCL Threads::Threads)
target_compile_options(host_program PRIVATE -g -fno-sanitize=all)
target_link_options(host_program PRIVATE -fno-sanitize=all)
set_target_properties(host_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
