find_package(OpenCL REQUIRED)

add_library(fault_layer MODULE fault_layer.cpp)
target_include_directories(fault_layer PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(fault_layer PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# The loader looks its functions up by name.
set_target_properties(fault_layer PROPERTIES CXX_VISIBILITY_PRESET default)
