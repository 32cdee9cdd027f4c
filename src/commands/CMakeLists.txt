find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

clpipe_library(commands isolate report capture)
target_include_directories(clpipe_commands SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

file(RELATIVE_PATH layer_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/clpipe)
target_compile_definitions(clpipe_commands PRIVATE CLPIPE_LAYER_FOLDER="${layer_folder}"
                           CLPIPE_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
