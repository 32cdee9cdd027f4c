find_package(Catch2 REQUIRED)

add_library(clpipe_test_main STATIC support/main.cpp)
target_include_directories(clpipe_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(clpipe_test_main PUBLIC Catch2::Catch2)
target_compile_definitions(clpipe_test_main PUBLIC CLPIPE_CATCH_VERSION=${Catch2_VERSION_MAJOR})

# Optimising the tests themselves would cost minutes and gain nothing.
add_compile_options(-O0)
target_compile_options(clpipe_test_main PRIVATE -O0)

foreach(folder IN LISTS CLPIPE_FOLDERS)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder} AND TARGET clpipe_${folder})
    add_executable(test_${folder})
    clpipe_folder_sources(test_${folder} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    target_link_libraries(test_${folder} PRIVATE clpipe_${folder} clpipe_test_main)
    add_test(NAME unit.${folder} COMMAND test_${folder})
  endif()
endforeach()

add_subdirectory(host)
add_subdirectory(layer)
include(e2e/tests.cmake)

if(CLPIPE_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

add_test(NAME examples COMMAND clpipe test ${PROJECT_SOURCE_DIR}/pipelines --no-skip --out examples)

# Some codes need the sanitizer, so only a machine that has it can provoke them all.
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
  set(codes_seen ${CMAKE_CURRENT_BINARY_DIR}/codes-seen.txt)
  get_directory_property(provoking TESTS)
  set_property(TEST ${provoking} APPEND PROPERTY ENVIRONMENT CLPIPE_CODES_SEEN=${codes_seen})
  set_tests_properties(${provoking} PROPERTIES FIXTURES_REQUIRED codes)
  add_test(NAME codes.forget COMMAND ${CMAKE_COMMAND} -E rm -f ${codes_seen})
  set_tests_properties(codes.forget PROPERTIES FIXTURES_SETUP codes)
  add_test(NAME codes.seen
           COMMAND ${CMAKE_COMMAND} -DRECORD=${codes_seen} -DPAGES=${PROJECT_SOURCE_DIR}/docs/diagnostics
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/codes_seen.cmake)
  set_tests_properties(codes.seen PROPERTIES DEPENDS "${provoking}")
endif()

option(CLPIPE_FUZZ "Build the libFuzzer targets; tests/fuzz/CMakeLists.txt gives the flags" OFF)
if(CLPIPE_FUZZ)
  add_subdirectory(fuzz)
endif()
