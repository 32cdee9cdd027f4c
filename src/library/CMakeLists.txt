clpipe_library(library report)
target_include_directories(clpipe_library PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(clpipe_library PUBLIC CLPIPE_INSIDE)

add_library(clpipe_shared SHARED $<TARGET_OBJECTS:clpipe_library>)
target_link_libraries(clpipe_shared PRIVATE clpipe_report)
target_link_options(clpipe_shared PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(clpipe_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(clpipe_shared INTERFACE cxx_std_20)
set_target_properties(clpipe_shared PROPERTIES OUTPUT_NAME clpipe EXPORT_NAME library VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR})
