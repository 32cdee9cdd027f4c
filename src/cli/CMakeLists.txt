find_package(CLI11 REQUIRED)

clpipe_library(cli commands)
target_link_libraries(clpipe_cli PRIVATE CLI11::CLI11)

add_executable(clpipe main.cpp)
target_link_libraries(clpipe PRIVATE clpipe_cli)
add_dependencies(clpipe clpipe_layer)
set_target_properties(clpipe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
