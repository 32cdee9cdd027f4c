
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "expr/evaluator.hpp"
#include "expr/operators.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// Nothing when an underscore does not stand between two digits.
std::optional<std::string> without_underscores(std::string_view word) {
    const auto is_digit = [&](size_t at) {
        return at < word.size() && std::isxdigit(static_cast<unsigned char>(word[at])) != 0;
    };
    std::string digits;
    for (size_t at = 0; at < word.size(); ++at) {
        if (word[at] != '_') {
            digits += word[at];
        } else if (at == 0 || !is_digit(at - 1) || !is_digit(at + 1)) {
            return std::nullopt;
        }
    }
    return digits;
}

int base_of(std::string_view word) {
    if (word.size() < 3 || word[0] != '0') return 10;
    if (word[1] == 'x' || word[1] == 'X') return 16;
    if (word[1] == 'o' || word[1] == 'O') return 8;
    return word[1] == 'b' || word[1] == 'B' ? 2 : 10;
}

[[noreturn]] void fail_as_octal(std::string_view digits, const Span& span) {
    const std::string_view rest = digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
    const bool could_be_octal = rest.find_first_of("89") == std::string_view::npos;
    fail(error("bad-number", span,
               fmt::format("'{}' starts with a zero, which makes it octal in C but decimal in YAML", digits))
             .help(fmt::format("write {}{}", rest,
                               could_be_octal ? fmt::format(", or 0o{} for octal", rest) : "")));
}

std::optional<Value> read_integer(std::string_view digits, int base, const Span& span) {
    uint64_t number = 0;
    const char* const end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, number, base);
    if (result.ptr != end) return std::nullopt;
    if (base == 10 && digits.size() > 1 && digits[0] == '0') fail_as_octal(digits, span);
    if (result.ec != std::errc()) {
        fail(error("integer-overflow", span,
                   fmt::format("this integer is larger than the limit of {}", to_string(max_int)))
                 .help("write it with a decimal point or an exponent to make it a floating-point number"));
    }
    return Value::integer(number);
}

template <typename Real>
std::optional<Value> read_real(std::string_view digits, int base, Scalar scalar, const Span& span) {
    Real number = 0;
    const char* const end = digits.data() + digits.size();
    const auto format = base == 16 ? std::chars_format::hex : std::chars_format::general;
    const auto result = std::from_chars(digits.data(), end, number, format);
    if (result.ptr != end) return std::nullopt;
    if (result.ec != std::errc()) {
        fail(error("bad-number", span, fmt::format("this number is out of the range of {}", name_of(scalar)))
                 .help("write inf or 0 if that is meant"));
    }
    return Value{static_cast<double>(number), scalar == Scalar::f32 ? std::optional(scalar) : std::nullopt};
}

std::optional<Value> signed_number(std::string_view word, const Span& span) {
    const bool negative = word.starts_with('-');
    if (negative || word.starts_with('+')) word.remove_prefix(1);
    std::optional<Value> number = read_number(word, span);
    if (const auto special = read_non_finite(word)) number = Value::real(*special);
    if (number && negative) number->data = apply_unary(Operator::negate, *number, span).data;
    return number;
}

/// Sizes are often written `1 << 20` or `4 * 1024`. With only `-` or `/`, text may be a date or a path.
std::optional<Value> written_product(std::string_view text, const Span& span) {
    const bool only_arithmetic = text.find_first_not_of("0123456789_. ()*<+-/") == std::string_view::npos;
    if (!only_arithmetic || text.find_first_of("*<") == std::string_view::npos) return std::nullopt;
    // An underscore that is not between digits would be a name.
    Expr expr;
    if (!without_underscores(text) || !Diagnostics().attempt([&] { expr = parse_expr(text, span); }))
        return std::nullopt;
    return evaluate_constant(expr);
}

}  // namespace

std::optional<Value> read_number(std::string_view word, const Span& span) {
    if (word.empty() || (word[0] != '.' && (word[0] < '0' || word[0] > '9'))) return std::nullopt;
    const auto plain = without_underscores(word);
    if (!plain) return std::nullopt;
    const int base = base_of(*plain);
    std::string_view digits = std::string_view(*plain).substr(base == 10 ? 0 : 2);
    if (digits[0] == '-') return std::nullopt;
    if (digits.find_first_of(base == 16 ? "pP" : ".eE") == std::string_view::npos) {
        return read_integer(digits, base, span);
    }
    if (base != 10 && base != 16) return std::nullopt;
    if (!digits.ends_with('f') && !digits.ends_with('F'))
        return read_real<double>(digits, base, Scalar::f64, span);
    digits.remove_suffix(1);
    return read_real<float>(digits, base, Scalar::f32, span);
}

std::optional<bool> read_boolean(std::string_view word) {
    if (word == "true" || word == "True" || word == "TRUE") return true;
    if (word == "false" || word == "False" || word == "FALSE") return false;
    return std::nullopt;
}

std::optional<double> read_non_finite(std::string_view word) {
    if (word.starts_with('.')) word.remove_prefix(1);
    if (word == "nan" || word == "NaN" || word == "NAN") return std::numeric_limits<double>::quiet_NaN();
    if (word == "inf" || word == "Inf" || word == "INF" || word == "Infinity" || word == "INFINITY") {
        return std::numeric_limits<double>::infinity();
    }
    return std::nullopt;
}

Value parse_literal(std::string_view text, const Span& span) {
    const std::string_view word = trimmed(text);
    if (const auto truth = read_boolean(word)) return Value::boolean(*truth);
    if (auto number = signed_number(word, span)) return *number;
    if (auto number = written_product(word, span)) return *number;
    // Quotes of its own keep text such as "007" from being read as a number.
    const bool quoted = word.size() >= 2 && word[0] == '"' && word.find('"', 1) == word.size() - 1;
    return Value::text(std::string(quoted ? word.substr(1, word.size() - 2) : text));
}

}  // namespace clpipe
