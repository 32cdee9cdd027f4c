#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/formats.hpp"

namespace clpipe {

/// A file as words between blanks, commas and line breaks. A word that starts with `#` begins a comment.
class NumberText {
public:
    explicit NumberText(const InputFile& file);

    std::string_view all() const { return text_; }
    /// The place after any byte order mark.
    uint64_t start() const { return text_.starts_with("\xef\xbb\xbf") ? 3 : 0; }

    /// The first word from byte `at` on, which moves to its end. Empty when there is none.
    std::string_view next_word(uint64_t& at) const {
        const char* const end = text_.data() + text_.size();
        const char* next = text_.data() + at;
        while (next != end && (is_separator(*next) || *next == '#')) {
            const char* const after = *next == '#' ? comment_end(next) : next + 1;
            if (after == next) break;
            next = after;
        }
        const char* const first = next;
        while (next != end && !is_separator(*next)) ++next;
        at = next - text_.data();
        return {first, next};
    }

    /// `word` is a part of `all`. It takes a pass over the file, so it is for errors.
    Span span_of(std::string_view word) const;

private:
    static bool is_separator(char letter) {
        return letter == ' ' || letter == ',' || (letter >= '\t' && letter <= '\r');
    }
    /// `mark` itself if it starts no comment.
    const char* comment_end(const char* mark) const;

    std::string name_;
    std::shared_ptr<const std::byte> bytes_;
    std::string_view text_;
};

}  // namespace clpipe
