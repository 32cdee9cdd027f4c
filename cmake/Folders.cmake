# The folders of src/, each after those that it links. It may include only what it links.
set(CLPIPE_FOLDERS
    base types expr device formats document kernel frontend data pipeline schedule route check specialize plan opencl
    execute engine tune recorder capture report library isolate commands cli)

# Gives `target` every .cpp file under the current folder.
function(clpipe_folder_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CLPIPE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Makes the current folder of src/ the library clpipe_NAME, which needs the folders named in ARGN.
function(clpipe_library name)
  add_library(clpipe_${name} STATIC)
  clpipe_folder_sources(clpipe_${name} ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM ARGN PREPEND clpipe_)
  target_link_libraries(clpipe_${name} PUBLIC ${ARGN})
endfunction()

# Lets the loops over columns vectorise. None of these flags changes a result.
function(clpipe_vectorise name)
  target_compile_options(clpipe_${name} PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
endfunction()

# The same for a folder with much text handling, where g++ 12 gives false warnings at -O3.
function(clpipe_vectorise_at_O2 name)
  target_compile_options(clpipe_${name} PRIVATE -fno-math-errno -fno-trapping-math
    "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;-funswitch-loops>")
endfunction()
