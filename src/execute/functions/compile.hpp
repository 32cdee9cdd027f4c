#pragma once

#include <string>
#include <vector>

#include "opencl/build.hpp"

namespace clpipe {

/// Builds each host source that a step runs or that libclang found fault with, using the system's compiler.
/// Gives the bytes of a shared library for each of `Pipeline::programs`, and none for the others.
std::vector<std::string> build_host_libraries(const Pipeline& pipeline, const BuildOptions& options,
                                              Diagnostics& diagnostics);

}  // namespace clpipe
