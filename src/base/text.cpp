#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

struct Character {
    char32_t code = 0;
    size_t bytes = 1;
};

std::string valid_utf8(std::string_view text) {
    return Json::parse(json_text(Json(text))).get<std::string>();
}

/// `text` is valid UTF-8.
Character first_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return {lead, 1};
    const size_t bytes = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    char32_t code = lead & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; ++i) code = code << 6U | (static_cast<unsigned char>(text[i]) & 0x3fU);
    return {code, bytes};
}

bool is_harmful(char32_t code) {
    const bool controls = (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7f && code < 0xa0);
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return controls || reorders || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string printable(std::string_view text) {
    const std::string valid = valid_utf8(text);
    std::string shown;
    for (std::string_view rest = valid; !rest.empty();) {
        if (rest.starts_with("\r\n")) rest.remove_prefix(1);
        const Character next = first_character(rest);
        const auto code = static_cast<uint32_t>(next.code);
        if (!is_harmful(next.code)) {
            shown += rest.substr(0, next.bytes);
        } else {
            shown += code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
        }
        rest.remove_prefix(next.bytes);
    }
    return shown;
}

char32_t first_code_point(std::string_view text) {
    return first_character(valid_utf8(text)).code;
}

std::string printable_line(std::string_view text) {
    return replace_all(printable(text), '\n', "\\n");
}

size_t display_width(const std::string& text) {
    // A locale of our own, because the process's must stay "C" for the sake of numbers.
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    size_t width = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const Character next = first_character(rest);
        const int columns = wcwidth(static_cast<wchar_t>(next.code));
        width += columns < 0 ? 1 : columns;
        rest.remove_prefix(next.bytes);
    }
    uselocale(previous);
    return width;
}

std::string indented(std::string_view text, std::string_view margin) {
    if (text.empty()) return {};
    if (text.ends_with('\n')) text.remove_suffix(1);
    std::string result;
    for (const std::string_view line : split(text, '\n')) {
        result += fmt::format("{}{}\n", line.empty() ? "" : margin, line);
    }
    return result;
}

std::string replace_all(std::string_view text, char wanted, std::string_view replacement) {
    return fmt::format("{}", fmt::join(split(text, wanted), replacement));
}

std::string quoted_choices(std::vector<std::string> words) {
    for (std::string& word : words) word = fmt::format("'{}'", word);
    return listing(words, "or");
}

std::string short_listing(std::vector<std::string> words, size_t most_named) {
    if (const size_t count = words.size(); count > most_named) {
        words.resize(most_named);
        words.push_back(fmt::format("{} more", count - most_named));
    }
    return listing(words);
}

std::string duration_text(double seconds) {
    // The limits are where rounding to three digits would give 1000.
    if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
    if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
    return fmt::format("{:.2f} s", seconds);
}

std::string table(const Rows& rows, std::string_view alignments) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], display_width(printable_line(row[i])));
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string cell = printable_line(row[i]);
            const std::string padding(widths[i] - display_width(cell), ' ');
            line += i < alignments.size() && alignments[i] == 'r' ? padding + cell : cell + padding;
            line += "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

}  // namespace clpipe
