find_package(pybind11 REQUIRED)

Python_add_library(clpipe_python MODULE WITH_SOABI native.cpp)
target_link_libraries(clpipe_python PRIVATE clpipe_library pybind11::headers)
target_link_options(clpipe_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(clpipe_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY clpipe)

if(SKBUILD)
  install(TARGETS clpipe_python DESTINATION clpipe)
  return()
endif()

# With this folder of the build on PYTHONPATH, the package works without being installed.
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS clpipe/*.py)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
