#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frontend/program_source.hpp"

namespace clpipe::reflection {

/// Starts the `#error` that stands in for a missing file in a branch that may be dead.
constexpr std::string_view missing_include_message = "cannot find the included file";

/// More errors than this in one program are mostly echoes of the first.
constexpr size_t max_compile_errors = 20;

/// The name that a compiler's message calls undeclared, or empty. A build log gives nothing but wording.
std::string_view undeclared_name(std::string_view message);

/// "a no-break space (U+00A0)", for the first character outside ASCII in the code on the line of `place`.
std::optional<std::string> odd_character_near(const ProgramSource& source, const Span& place);

/// A compiler's `message`, with advice where the cure lies in the pipeline and not in the kernel.
Diagnostic compile_error(const ProgramSource& source, const Span& span, const std::string& message);

}  // namespace clpipe::reflection
