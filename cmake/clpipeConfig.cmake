# find_package(clpipe) gives the imported target clpipe::clpipe, which is the library to link with and the program
# to run, and this function:
#
#   clpipe_add_tests(<file or folder>... [PREFIX <text>] [OPTIONS <option>...] [PROPERTIES <name> <value>...])
#
# It registers one CTest test for each pipeline, which runs all of that file's cases with `clpipe test`.
# Set CLPIPE_EXECUTABLE first to use another clpipe than the installed one.

if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "clpipe's CMake package needs CMake 3.19 or later")
endif()

# The tests include this file from the source tree, where there are no targets.
include("${CMAKE_CURRENT_LIST_DIR}/clpipeTargets.cmake" OPTIONAL RESULT_VARIABLE _clpipe_targets)
if(_clpipe_targets)
  # Linking with a program that has exports adds only what its interface names.
  set_target_properties(clpipe::clpipe PROPERTIES ENABLE_EXPORTS ON INTERFACE_LINK_LIBRARIES clpipe::library)
endif()
if(NOT CLPIPE_EXECUTABLE)
  get_target_property(CLPIPE_EXECUTABLE clpipe::clpipe LOCATION)
endif()
set_property(GLOBAL PROPERTY CLPIPE_EXECUTABLE "${CLPIPE_EXECUTABLE}")

# clpipe itself tells pipelines from other YAML. A file with errors is listed too, and fails as a test.
function(_clpipe_find_pipelines result clpipe path)
  get_filename_component(absolute "${path}" ABSOLUTE)
  if(NOT IS_DIRECTORY "${absolute}")
    set(${result} "${absolute}" PARENT_SCOPE)
    return()
  endif()
  file(GLOB_RECURSE watched CONFIGURE_DEPENDS "${absolute}/*.yaml" "${absolute}/*.yml")
  execute_process(COMMAND "${clpipe}" test --list --json "${absolute}" OUTPUT_VARIABLE listing ERROR_QUIET)
  string(JSON count ERROR_VARIABLE problem LENGTH "${listing}" cases)
  if(problem)
    message(FATAL_ERROR "clpipe_add_tests: `${clpipe} test --list` finds no pipeline in ${absolute}")
  endif()
  set(files "")
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON file GET "${listing}" cases ${index} file)
    list(APPEND files "${file}")
  endforeach()
  list(REMOVE_DUPLICATES files)
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

function(clpipe_add_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" PREFIX "OPTIONS;PROPERTIES")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "clpipe_add_tests: name at least one pipeline or folder")
  endif()
  get_property(clpipe GLOBAL PROPERTY CLPIPE_EXECUTABLE)
  foreach(path IN LISTS arg_UNPARSED_ARGUMENTS)
    _clpipe_find_pipelines(files "${clpipe}" "${path}")
    foreach(file IN LISTS files)
      file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${file}")
      string(PREPEND name "${arg_PREFIX}")
      # Tests run in parallel, so two files of one name in different folders must not share outputs.
      get_filename_component(folder "${name}" DIRECTORY)
      string(MAKE_C_IDENTIFIER "${arg_PREFIX}${folder}" folder)
      add_test(NAME "${name}" COMMAND "${clpipe}" test "${file}"
               --out "${CMAKE_CURRENT_BINARY_DIR}/clpipe-out/${folder}" ${arg_OPTIONS})
      set_tests_properties("${name}" PROPERTIES SKIP_RETURN_CODE 77 ${arg_PROPERTIES})
    endforeach()
  endforeach()
endfunction()
