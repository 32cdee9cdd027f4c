#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/diagnostic.hpp"
#include "expr/evaluate.hpp"
#include "expr/lexer.hpp"
#include "expr/operators.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// The first of `wanted` at or after `from` that is outside brackets and quotes.
size_t find_outside_brackets(std::string_view text, size_t from, std::string_view wanted) {
    int depth = 0;
    char quote = 0;
    for (size_t at = from; at < text.size(); ++at) {
        const char c = text[at];
        if (quote != 0) {
            if (c == '\\') ++at;
            if (c == quote) quote = 0;
        } else if ((depth <= 0 || c == '}') && wanted.find(c) != std::string_view::npos) {
            return at;
        } else if (c == '"' || c == '\'') {
            quote = c;
        } else {
            depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
        }
    }
    return std::string_view::npos;
}

/// A width, then a precision, then a letter; each may be left out.
void check_format(std::string_view format, const Span& span) {
    std::string_view rest = format;
    const auto take_digits = [&] {
        const size_t count = std::min(rest.find_first_not_of("0123456789"), rest.size());
        rest.remove_prefix(count);
        return count;
    };
    if (rest.starts_with('0')) rest.remove_prefix(1);
    bool valid = !rest.starts_with('0') && take_digits() <= 2;
    const bool has_precision = rest.starts_with('.');
    if (has_precision) {
        rest.remove_prefix(1);
        const size_t digits = take_digits();
        valid = valid && digits >= 1 && digits <= 2;
    }
    const std::string_view letters = has_precision ? "feg" : "fegdxXb";
    if (valid && rest.size() <= 1 && letters.find(rest) != std::string_view::npos) return;
    fail(error("expression-syntax", span, fmt::format("'{}' is not a number format", format))
             .help("formats look like ${i:04}, ${x:.3f}, ${x:.2e} or ${bits:08x}"));
}

std::string formatted(const Value& value, const std::string& format, const Span& span) {
    if (format.empty()) return to_string(value);
    const std::string pattern = "{:" + format + "}";
    const double real = to_real(value, span);
    const bool wants_integer = format.find_first_of("dxXb") != std::string::npos;
    const bool wants_real = format.find_first_of(".feg") != std::string::npos;
    const bool is_whole = exact_integer(value) || (real == std::floor(real) && std::fabs(real) < 0x1p63);
    if (wants_integer || (is_whole && !wants_real))
        return fmt::format(fmt::runtime(pattern), to_integer(value, span));
    if (value.scalar == Scalar::f32) return fmt::format(fmt::runtime(pattern), static_cast<float>(real));
    return fmt::format(fmt::runtime(pattern), real);
}

/// Reads the `${...}` that starts at `open` into `part`, and gives the position after it.
size_t parse_placeholder(std::string_view text, size_t open, TextCursor& cursor, Template::Part& part) {
    const size_t begin = open + 2;
    const size_t end = find_outside_brackets(text, begin, ":}");
    const size_t close = text.find('}', end);
    if (close == std::string_view::npos) {
        fail(error("expression-syntax", cursor.span_of(open, 2), "this `${` is never closed")
                 .help("end it with `}`, or write `$${` for the characters themselves"));
    }
    part.expr = parse_expr(text.substr(begin, end - begin), cursor.span_of(begin, end - begin));
    if (end < close) {
        part.format = text.substr(end + 1, close - end - 1);
        check_format(part.format, cursor.span_of(end + 1, part.format.size()));
    }
    return close + 1;
}

}  // namespace

Template parse_template(std::string_view text, const Span& span) {
    Template result{{}, span};
    TextCursor cursor(text, span);
    Template::Part part;
    for (size_t at = 0; at < text.size();) {
        if (text.substr(at).starts_with("$${")) {
            part.literal += "${";
            at += 3;
        } else if (text.substr(at).starts_with("${")) {
            at = parse_placeholder(text, at, cursor, part);
            result.parts.push_back(std::exchange(part, {}));
        } else {
            part.literal += text[at++];
        }
    }
    if (!part.literal.empty() || result.parts.empty()) result.parts.push_back(std::move(part));
    return result;
}

Template bind_template(const Template& text, Scope& scope) {
    Template bound = text;
    for (Template::Part& part : bound.parts) part.expr = bind_expr(part.expr, scope);
    return bound;
}

Value render(const Template& text, Frame& frame) {
    Text result;
    bool known = true;
    for (const Template::Part& part : text.parts) {
        result.text += part.literal;
        if (!part.expr) continue;
        const Value value = evaluate(part.expr, frame);
        known = known && value.known();
        if (!known) continue;
        const auto* inserted = std::get_if<Text>(&value.data);
        if (inserted != nullptr && result.text.empty())
            result.from_command_line = inserted->from_command_line;
        result.text += formatted(value, part.format, part.expr->span);
    }
    return known ? Value{std::move(result), {}} : Value{};
}

}  // namespace clpipe
