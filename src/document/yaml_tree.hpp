#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/source.hpp"

namespace clpipe {

constexpr uint64_t max_document_bytes = uint64_t{20} << 20;
/// Keys and values, and the bytes of their text. An alias counts as all that it stands for.
constexpr uint64_t max_document_values = 2'500'000;
constexpr uint64_t max_expanded_bytes = 2 * max_document_bytes;
constexpr uint64_t max_mapping_keys = 200'000;
constexpr uint32_t max_document_depth = 100;
/// Of all expressions together.
constexpr uint64_t max_document_terms = 2'500'000;
constexpr uint64_t max_cases = 10'000;
constexpr size_t max_document_errors = 1000;

/// Ends the reading of a document. It is no `Failure`, so that nothing recovers from it and reads on.
struct LimitPassed {
    Span span;
    /// Completes "the pipeline has more than the limit of 100 ...".
    std::string_view what;
    uint64_t limit = 0;
    std::string_view advice;
};

inline void check_error_count(const Diagnostics& diagnostics, const Span& span) {
    if (diagnostics.error_count() > max_document_errors)
        throw LimitPassed{span, "errors", max_document_errors, "fix these first"};
}

struct YamlNode;

struct YamlEntry {
    const YamlNode* key = nullptr;
    const YamlNode* value = nullptr;
};

struct YamlNode {
    /// The error of a `broken` node has been reported.
    enum class Kind : uint8_t { null, scalar, list, mapping, broken };
    enum class Style : uint8_t { plain, quoted, literal_block, folded_block };

    Kind kind = Kind::null;
    Style style = Style::plain;
    /// With aliases expanded: its levels, its keys and values, and the bytes of their text.
    uint8_t depth = 1;
    uint32_t values = 1;
    uint32_t bytes = 0;
    /// Of a scalar, the part inside its quotes or below its `|`. Of an empty value, its key.
    Span span;
    std::string text;
    std::vector<const YamlNode*> items;
    /// Keys are scalars and differ from each other, and `<<` has been merged.
    std::vector<YamlEntry> entries;

    bool is(Kind wanted) const { return kind == wanted; }
    /// Null when it has no such key.
    const YamlNode* find(std::string_view key) const;
};

/// Aliases share nodes, so the tree owns them all.
struct YamlTree {
    std::deque<YamlNode> nodes;
    /// Null when the file holds nothing.
    const YamlNode* root = nullptr;
};

/// UTF-8 with no byte order mark and `\n` line ends, so that offsets agree with yaml-cpp's.
SourcePtr yaml_source(std::string name, std::string bytes);

/// Fails on a syntax error. Mistakes that leave the structure clear go to `diagnostics`.
YamlTree read_yaml(const SourcePtr& source, Diagnostics& diagnostics);

}  // namespace clpipe
