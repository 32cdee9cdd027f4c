#pragma once

#include <string>

#include "base/diagnostic.hpp"

namespace clpipe {

/// Turns yaml-cpp's `message` about the place `at` into the mistake that most likely caused it.
/// `open_flow` is the innermost `[` or `{` that was still open, if any.
Diagnostic yaml_syntax_error(const std::string& message, const Span& at, const Span& open_flow);

}  // namespace clpipe
