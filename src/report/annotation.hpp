#pragma once

#include <string>

#include "base/diagnostic.hpp"
#include "base/files.hpp"

namespace clpipe {

/// The workflow command that makes GitHub Actions show `diagnostic` at its line, with a line end.
/// GitHub looks for the file from `workspace`, the root of the checkout.
std::string github_annotation(const Diagnostic& diagnostic, const Path& workspace);

}  // namespace clpipe
