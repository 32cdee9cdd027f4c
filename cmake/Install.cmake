# The installed tree holds no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/clpipe)
install(TARGETS clpipe clpipe_shared EXPORT clpipeTargets)
install(TARGETS clpipe_layer DESTINATION ${CMAKE_INSTALL_LIBDIR}/clpipe)
install(DIRECTORY include/clpipe TYPE INCLUDE)
install(EXPORT clpipeTargets NAMESPACE clpipe:: DESTINATION ${package_folder})
write_basic_package_version_file(clpipeConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/clpipeConfig.cmake ${PROJECT_BINARY_DIR}/clpipeConfigVersion.cmake DESTINATION ${package_folder})

install(DIRECTORY schemas profiles pipelines kernels DESTINATION ${CMAKE_INSTALL_DATADIR}/clpipe)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The program prints these from its own option definitions, so they cannot drift from --help.
function(clpipe_install_generated kind destination name)
  set(file ${PROJECT_BINARY_DIR}/clpipe.${kind})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:clpipe>\" generate ${kind}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${destination} RENAME ${name})
  # After `sudo cmake --install`, a file left here would belong to root.
  install(CODE "file(REMOVE \"${file}\")")
endfunction()

clpipe_install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 clpipe.1)
clpipe_install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions clpipe)
clpipe_install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _clpipe)
# Under /usr, Debian's zsh looks only here.
clpipe_install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _clpipe)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The clpipe authors")
set(CPACK_PACKAGE_DESCRIPTION
    "clpipe runs OpenCL kernels from a YAML file in place of host code. It checks
arguments, struct layouts and device limits before anything runs, and compares
the results.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libclang is loaded with dlopen, so dpkg-shlibdeps cannot see it or its OpenCL header.
if(LIBCLANG_INCLUDE_DIR MATCHES "llvm-([0-9]+)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libclang1-${CMAKE_MATCH_1}, libclang-common-${CMAKE_MATCH_1}-dev")
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libclang-dev)
endif()
# Checking against profiles needs no driver.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, oclgrind")
include(CPack)
