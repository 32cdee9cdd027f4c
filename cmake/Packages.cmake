# Names all the missing packages at once, which find_package would do one at a time and by other names.
set(needed
    CL/cl.h=ocl-icd-opencl-dev CL/opencl.hpp=opencl-clhpp-headers yaml-cpp/yaml.h=libyaml-cpp-dev fmt/core.h=libfmt-dev
    nlohmann/json.hpp=nlohmann-json3-dev png.h=libpng-dev jpeglib.h=libjpeg-dev xxhash.h=libxxhash-dev
    Random123/philox.h=librandom123-dev clang-c/Index.h=libclang-dev)
if(NOT SKBUILD)
  list(APPEND needed CLI/CLI.hpp=libcli11-dev elfutils/libdwfl.h=libdw-dev)
endif()

file(GLOB llvm_folders /usr/lib/llvm-*/include)
foreach(pair IN LISTS needed)
  string(REGEX MATCH "(.*)=(.*)" pair ${pair})
  unset(folder)
  find_path(folder ${CMAKE_MATCH_1} NO_CACHE
            HINTS ${llvm_folders} ${LIBCLANG_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR})
  if(NOT folder)
    string(APPEND missing " ${CMAKE_MATCH_2}")
  endif()
endforeach()

# Only a warning, since a package may still be found through a hint of its own.
if(missing)
  message(WARNING "Some headers are missing. On Debian or Ubuntu, install them with:\n  sudo apt install${missing}")
endif()
