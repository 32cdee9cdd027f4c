#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clpipe::reflection {

/// A preprocessor line.
struct Directive {
    /// From its `#` to the start of the next line.
    size_t begin = 0;
    size_t end = 0;
    std::string name;
    /// Without comments and line continuations.
    std::string operand;
    /// There is code between it and the directive before it.
    bool follows_code = false;

    bool opens_branch() const { return name == "if" || name == "ifdef" || name == "ifndef"; }
    bool switches_branch() const { return name == "else" || name.starts_with("elif"); }
    bool reads_file() const { return name.starts_with("include") || name == "import" || name == "embed"; }
    bool is_pragma_once() const { return name == "pragma" && operand == "once"; }
};

/// Where a text's directives are. Nothing is evaluated: that is left to the compilers.
struct Outline {
    std::vector<Directive> directives;
    /// The macro of an include guard around the whole text, or empty.
    std::string guard;
    bool pragma_once = false;
    /// Where a comment starts that never ends.
    std::optional<size_t> open_comment;
    /// All that is not a directive or a comment, on one line.
    std::string code;
};

Outline outline_of(std::string_view text);

/// `text` as one line, with its comments, line continuations and trigraphs resolved.
std::string without_comments(std::string_view text);

/// How many of `directives` the first conditional takes up; 0 if it has an `#else` or `#elif`, or no end.
size_t conditional_length(std::span<const Directive> directives);
/// X if `directives` start with `#ifndef X` and `#define X`, and that conditional has no other branch.
std::string_view guarded_macro(std::span<const Directive> directives);

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);
bool is_word_character(char c);
std::string_view leading_word(std::string_view text);
/// The identifiers and numbers in `text`.
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace clpipe::reflection
