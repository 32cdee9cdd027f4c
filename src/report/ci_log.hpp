#pragma once

#include <string>

#include "base/diagnostic.hpp"
#include "base/files.hpp"

namespace clpipe {

/// The workflow command that makes GitHub Actions show `diagnostic` at its line, with a line end.
/// GitHub looks for the file from `workspace`, the root of the checkout.
std::string github_annotation(const Diagnostic& diagnostic, const Path& workspace);

/// Keeps text from being read as a command by a CI service: `::` at the start of a line for GitHub, and
/// `##[`, `##vso[` or `##teamcity[` anywhere. The last character becomes an escape such as `\u005b`, which
/// inside a JSON string changes nothing. It takes one stream, in pieces of any size.
class CommandGuard {
public:
    std::string pass(std::string_view text);

private:
    /// How far the line has come: only blanks, then one colon, then anything else.
    enum class Line { blank, colon, other } line_ = Line::blank;
    /// The `#` signs before the letters that have just been seen.
    unsigned hashes_ = 0;
};

}  // namespace clpipe
