#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace clpipe {

/// Valid UTF-8 that neither a terminal nor an XML parser acts on: control characters other than
/// tab and line feed are spelled out, as in `\x1b`.
std::string printable(std::string_view text);

/// Like `printable`, on one line.
std::string printable_line(std::string_view text);

/// Of the first character of `text`, which is not empty. A byte that is not UTF-8 gives U+FFFD.
char32_t first_code_point(std::string_view text);

/// The columns that a terminal gives to printable `text` without tabs.
size_t display_width(const std::string& text);

/// Puts `margin` before each line of `text`, and ends the last one.
std::string indented(std::string_view text, std::string_view margin);

std::string replace_all(std::string_view text, char wanted, std::string_view replacement);

/// "'a', 'b' or 'c'"
std::string quoted_choices(std::vector<std::string> words);
/// "a, b and 7 more"
std::string short_listing(std::vector<std::string> words, size_t most_named);

/// Three digits and a unit from us to s: "12.5 us".
std::string duration_text(double seconds);

using Rows = std::vector<std::vector<std::string>>;

/// A line for each row, with the cells made printable and lined up. `alignments` has an `l` or an `r` for
/// each of the first columns, and the others go to the left. A row may end early.
std::string table(const Rows& rows, std::string_view alignments = "");

}  // namespace clpipe
