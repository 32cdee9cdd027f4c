find_package(yaml-cpp REQUIRED)

clpipe_library(document expr device formats)
# Version 0.8 moved its target into a namespace.
if(TARGET yaml-cpp::yaml-cpp)
  target_link_libraries(clpipe_document PRIVATE yaml-cpp::yaml-cpp)
else()
  target_link_libraries(clpipe_document PRIVATE yaml-cpp)
endif()
