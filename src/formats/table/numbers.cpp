#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "base/words.hpp"
#include "formats/table/rows.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

constexpr std::string_view unicode_minus = "\u2212";
/// Besides a blank: the no-break spaces, and the apostrophes of Swiss numbers.
constexpr std::array<std::string_view, 4> thousands_gaps{"\u00a0", "\u202f", "'", "\u2019"};
constexpr size_t group_digits = 3;

bool are_digits(std::string_view text) {
    return !text.empty() &&
           std::all_of(text.begin(), text.end(), [](char letter) { return letter >= '0' && letter <= '9'; });
}

/// Removes the sign, and says whether it was a minus.
bool take_sign(std::string_view& cell) {
    const size_t minus = cell.starts_with('-')             ? 1
                         : cell.starts_with(unicode_minus) ? unicode_minus.size()
                                                           : 0;
    cell.remove_prefix(cell.starts_with('+') ? 1 : minus);
    return minus > 0;
}

char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

/// Like "12,345,678" for a comma.
bool is_grouped(std::string_view digits, char mark) {
    const size_t first = digits.find(mark);
    if (first > group_digits || !are_digits(digits.substr(0, first)) || digits[0] == '0') return false;
    for (digits.remove_prefix(first); digits.size() > group_digits && digits[0] == mark;
         digits.remove_prefix(group_digits + 1)) {
        if (!are_digits(digits.substr(1, group_digits))) return false;
    }
    return digits.empty();
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
    Number number{};
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// `text` has a decimal point and no sign.
std::optional<Value> parse_magnitude(std::string_view text, bool negative, Scalar scalar) {
    const size_t point = std::min(text.find('.'), text.size());
    if (!is_floating(scalar) && text.find_first_not_of('0', point + 1) == std::string_view::npos) {
        const auto whole = parse_whole<uint64_t>(text.substr(0, point));
        if (whole && (!negative || -Int{*whole} >= min_int))
            return Value::integer(negative ? -Int{*whole} : Int{*whole});
    }
    // Going through double would round twice.
    std::optional<double> real = scalar == Scalar::f32 ? parse_whole<float>(text) : std::nullopt;
    if (!real) real = parse_whole<double>(text);
    if (real) return Value::real(negative ? -*real : *real);
    return std::nullopt;
}

template <typename Number>
bool store_as(std::string_view word, std::byte* out) {
    Number number{};
    const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), number);
    write_scalar(out, number);
    return problem == std::errc() && end == word.data() + word.size();
}

}  // namespace

bool is_plain_number(std::string_view word) {
    size_t at = 0;
    const auto take = [&](char one, char other) {
        const bool found = at < word.size() && (word[at] == one || word[at] == other);
        at += found ? 1 : 0;
        return found;
    };
    const auto take_digits = [&] {
        const size_t first = at;
        while (at < word.size() && word[at] >= '0' && word[at] <= '9') ++at;
        return at > first;
    };
    take('-', '+');
    if (!take_digits()) return false;
    if (take('.', '.')) take_digits();
    if (!take('e', 'E')) return at == word.size();
    take('-', '+');
    return take_digits() && at == word.size();
}

bool store_plain_number(std::string_view word, Scalar scalar, std::byte* out) {
    switch (scalar) {
        case Scalar::i8: return store_as<int8_t>(word, out);
        case Scalar::u8: return store_as<uint8_t>(word, out);
        case Scalar::i16: return store_as<int16_t>(word, out);
        case Scalar::u16: return store_as<uint16_t>(word, out);
        case Scalar::i32: return store_as<int32_t>(word, out);
        case Scalar::u32: return store_as<uint32_t>(word, out);
        case Scalar::i64: return store_as<int64_t>(word, out);
        case Scalar::u64: return store_as<uint64_t>(word, out);
        case Scalar::f32: return store_as<float>(word, out);
        case Scalar::f64: return store_as<double>(word, out);
        case Scalar::f16: break;
    }
    return false;
}

MarkEvidence evidence_in(std::string_view cell) {
    take_sign(cell);
    MarkEvidence evidence;
    size_t marks = 0;
    for (const char letter : cell) {
        if (letter != '.' && letter != ',') continue;
        evidence.mark = letter;
        ++marks;
    }
    if (marks == 0) return evidence;
    const bool is_integer = is_grouped(cell, evidence.mark);
    if (marks == 1) return {evidence.mark, is_integer, false};
    return {is_integer ? other_mark(evidence.mark) : evidence.mark, false, true};
}

std::optional<Value> parse_cell(std::string_view cell, char mark, Scalar scalar) {
    const bool negative = take_sign(cell);
    if (cell.empty() || cell[0] == '-') return std::nullopt;
    if (cell.find(',') == std::string_view::npos && mark == '.') {
        if (auto number = parse_magnitude(cell, negative, scalar)) return number;
    }
    std::string text = lower_case(cell);
    if (!negative && (text == "true" || text == "false")) return Value::boolean(text == "true");
    for (const std::string_view gap : thousands_gaps) {
        for (size_t at = text.find(gap); at != std::string::npos; at = text.find(gap, at + 1))
            text.replace(at, gap.size(), 1, ' ');
    }
    const char grouping = text.find(' ') != std::string::npos ? ' ' : other_mark(mark);
    const size_t decimals = std::min(text.find(mark), text.size());
    if (is_grouped(text.substr(0, decimals), grouping)) {
        const auto end = text.begin() + static_cast<ptrdiff_t>(decimals);
        text.erase(std::remove(text.begin(), end, grouping), end);
    }
    if (text.find(other_mark(mark)) != std::string::npos) return std::nullopt;
    std::replace(text.begin(), text.end(), ',', '.');
    return parse_magnitude(text, negative, scalar);
}

bool is_spreadsheet_fault(std::string_view text) {
    if (!text.starts_with('#')) return text.starts_with("Err:5");
    // The words depend on the user's language, as in "#VALUE!" and "#WERT!", but their form does not.
    const std::string_view word = text.substr(0, text.find_first_of(",;|\t "));
    if (std::ranges::any_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; })) return false;
    return word == "#NV" || word.starts_with("#N/") ||
           (word.size() > 3 && (word.ends_with('!') || word.ends_with('?')));
}

bool looks_like_data(std::string_view cell) {
    constexpr std::array<std::string_view, 7> gaps{"na", "n/a", "null", "none", "?", "-", "--"};
    if (std::find(gaps.begin(), gaps.end(), lower_case(cell)) != gaps.end()) return true;
    if (parse_cell(cell, '.', Scalar::f64) || is_spreadsheet_fault(cell)) return true;
    // Full-width digits
    if (cell >= "\uff10" && cell < "\uff1a") return true;
    // Signs, bounds as in "<0.5", currencies, and a byte order mark that joining two files left behind
    const size_t first =
        cell.find_first_not_of("+-.,('<>=~\u2212\u2013\u00b1\u2248\u2264\u2265$\u20ac\u00a3\u00a5\ufeff");
    return first != std::string_view::npos && are_digits(cell.substr(first, 1));
}

}  // namespace clpipe
