#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace clpipe::reflection {

/// One of the texts that a program is assembled from.
struct Origin {
    /// Its name in `#line`, which holds no folder and nothing that needs escaping.
    std::string label;
    SourcePtr text;
    /// Set when the text is not a file of its own: where the pipeline file gives it.
    Span written_at;
    /// The text's lines are lines of the pipeline file, each indented like the first.
    bool keeps_lines = false;
    /// Of a generated text: what each line was made from.
    std::vector<Span> made_from;
    /// The macro of an include guard around the whole text, or empty.
    std::string guard;

    Span place(uint32_t offset, uint32_t length) const;
};

/// Leads from the assembled text back to what the user wrote.
class SourceMap {
public:
    /// Makes the label safe and unique, and gives the origin's index.
    size_t add_origin(Origin origin);
    /// From `assembled_offset` on, the assembled text is that of `origin` from `offset` on.
    void add_stretch(size_t assembled_offset, size_t origin, size_t offset);

    const std::vector<Origin>& origins() const { return origins_; }
    Span at_offset(uint32_t assembled_offset, uint32_t length) const;
    /// The word at a place that is named as `#line` names it. Nothing for a label that is not ours.
    std::optional<Span> at_line(std::string_view label, uint32_t line, uint32_t column) const;

private:
    struct Stretch {
        uint32_t assembled_offset;
        uint32_t origin;
        uint32_t offset;
    };

    std::vector<Origin> origins_;
    std::map<std::string, size_t, std::less<>> by_label_;
    std::vector<Stretch> stretches_;
};

/// The identifier that starts at `place`, or empty.
std::string_view word_at(const Span& place);
/// Whether a `(` follows that identifier.
bool is_call_at(const Span& place);

/// The length of the word at `offset`, and at least 1.
uint32_t word_length(std::string_view text, size_t offset);

}  // namespace clpipe::reflection
