# The distribution's packages belong to its own Python, which need not be the first on PATH.
foreach(python IN ITEMS /usr/bin/python3 python3)
  execute_process(COMMAND ${python} -c "import pytest, xdist, numpy" RESULT_VARIABLE missing ERROR_QUIET)
  if(NOT missing)
    add_test(NAME e2e COMMAND ${python} -B -m pytest -q -n auto -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR})
    set_tests_properties(e2e PROPERTIES TIMEOUT 3000 ENVIRONMENT CLPIPE_BINARY=${PROJECT_BINARY_DIR}/clpipe)
    return()
  endif()
endforeach()

message(WARNING "No Python has pytest, pytest-xdist and NumPy, so the e2e tests are skipped; ./dev test installs them")
add_test(NAME e2e COMMAND sh -c "exit 77")
set_tests_properties(e2e PROPERTIES SKIP_RETURN_CODE 77)
