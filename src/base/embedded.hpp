#pragma once

#include <span>
#include <string_view>

namespace clpipe {

struct EmbeddedFile {
    /// Relative to the root of the project.
    std::string_view path;
    std::string_view text;
};

/// The files of docs/diagnostics, profiles and schemas, compiled in and sorted by path.
std::span<const EmbeddedFile> embedded_files();

}  // namespace clpipe
