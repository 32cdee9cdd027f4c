#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "document/document.hpp"
#include "types/type.hpp"

namespace clpipe {

struct LocatedPath {
    Path path;
    Span span;
};

struct Define {
    Name name;
    std::string text;
};

struct StructsHeader {
    std::string text;
    /// For each line, the struct or the field that it was made from, if any.
    std::vector<Span> made_from;
};

enum class Language { opencl, c, cpp };

/// One entry of `kernels` or `host`, with its expressions evaluated.
struct ProgramRecipe {
    Span span;
    std::vector<LocatedPath> files;
    std::optional<InlineCode> code;
    /// Where inline code looks for includes.
    Path folder;
    std::vector<Define> defines;
    std::vector<LocatedPath> includes;
    /// Empty when absent.
    Name standard;
    Name options;
    /// Gives the text of "clpipe/structs.h". It is called only if a source includes that.
    std::function<StructsHeader()> structs_header;
    bool is_host = false;
};

namespace reflection {
class SourceMap;
}

/// What a compiler is given. Defines and included files are part of `text`, so no path or user's
/// text has to survive a driver's option parser, and the two strings are the whole cache key.
struct ProgramSource {
    std::string text;
    std::string options;
    /// 120 for OpenCL C 1.2, which is the default.
    unsigned language_version = 120;
    Span span;
    Span standard_span;
    /// False when the compiler may read more than the text, as for `#import` or an `#include` of a macro.
    bool cacheable = true;
    std::shared_ptr<const reflection::SourceMap> map;
    Language language = Language::opencl;
    /// Of a host source: where the paths in its options start. It is absolute.
    Path folder;

    bool is_host() const { return language != Language::opencl; }
    /// The key that it is listed under.
    const char* section() const { return is_host() ? "host" : "kernels"; }

    /// The real place of a location that a compiler or a sanitizer reports.
    Span locate(std::string_view file, uint32_t line, uint32_t column) const;
};

ProgramSource assemble_source(const ProgramRecipe& recipe);

/// The errors in a driver's build log at their real places. Never empty.
std::vector<Diagnostic> build_errors(const ProgramSource& source, std::string_view log);

/// Definitions of `structs`, each after those that it contains. For the host, OpenCL C's own types come
/// first.
StructsHeader structs_header(const std::vector<Type>& structs, bool for_host = false);

}  // namespace clpipe
