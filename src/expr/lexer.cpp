#include "expr/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/diagnostic.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

bool is_decimal_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
    return is_decimal_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool is_white_space(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

bool is_operator_word(std::string_view word) {
    return word == "and" || word == "or" || word == "not";
}

[[noreturn]] void fail_as_bad_number(const Token& token) {
    Diagnostic problem = error("bad-number", token.span, fmt::format("'{}' is not a number", token.text));
    const std::string_view digits = token.text.substr(0, token.text.find_first_not_of("0123456789"));
    const std::string_view suffix = token.text.substr(digits.size());
    if (suffix.find_first_not_of("uUlL") == std::string_view::npos) {
        fail(problem.help(fmt::format("integers need no suffix: write {}", digits)));
    }
    if (suffix == "f") fail(problem.help(fmt::format("write {0} or {0}.0f", digits)));
    if (suffix[0] == 'x') fail(problem.help("write a product as 4 * 4, and several sizes as [4, 4]"));
    fail(problem.help(
        "numbers look like 12, 1_000, 0xff, 1e6 or 1.5f, and have no unit; a product needs `*`"));
}

}  // namespace

TextCursor::TextCursor(std::string_view text, Span span) : text_(text), span_(std::move(span)) {
    if (span_) written_ = std::string_view(span_.file->text()).substr(span_.offset, span_.length);
}

size_t TextCursor::advance_to(size_t position) {
    // Blanks are skipped because folding changes them; a character from an escape is simply not found.
    constexpr size_t longest_escape = 10;
    for (; in_text_ < position; ++in_text_) {
        if (is_white_space(text_[in_text_])) continue;
        while (in_file_ < written_.size() && is_white_space(written_[in_file_])) ++in_file_;
        const size_t ahead = written_.substr(in_file_, longest_escape).find(text_[in_text_]);
        if (ahead != std::string_view::npos) in_file_ += ahead + 1;
    }
    return in_file_;
}

Span TextCursor::span_of(size_t from, size_t count) {
    if (written_.size() == text_.size()) return span_.part(from, count);
    if (count == 0) return span_.part(advance_to(from), 0);
    const size_t begin = std::max<size_t>(advance_to(from + 1), 1) - 1;
    return span_.part(begin, advance_to(from + count) - begin);
}

Span locate(std::string_view text, const Span& span, size_t from, size_t count) {
    return TextCursor(text, span).span_of(from, count);
}

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_decimal_digit(text[0]) &&
           std::all_of(text.begin(), text.end(), is_word_character);
}

bool is_reserved_word(std::string_view text) {
    return is_operator_word(text) || read_boolean(text) || text == "nullptr";
}

Token Lexer::next() {
    while (is_white_space(peek(0))) ++at_;
    if (at_ == text_.size()) return take(Token::Kind::end, 0);
    const char first = peek(0);
    if (is_decimal_digit(first) || (first == '.' && is_decimal_digit(peek(1)))) return take_number();
    if (first == '.' && !after_operand_ && read_non_finite(text_.substr(at_, 4))) return take_number();
    if (is_word_character(first)) return take_word();
    return first == '"' || first == '\'' ? take_text() : take_symbol();
}

Token Lexer::take(Token::Kind kind, size_t length) {
    Token token{kind, text_.substr(at_, length), cursor_.span_of(at_, length), {}};
    at_ += length;
    after_operand_ = kind != Token::Kind::symbol || token.text == ")" || token.text == "]";
    return token;
}

Token Lexer::take_number() {
    const std::string_view exponent = peek(1) == 'x' || peek(1) == 'X' ? "pP" : "eE";
    size_t length = 1;
    for (char c = peek(length);; c = peek(++length)) {
        const bool is_sign =
            (c == '+' || c == '-') && exponent.find(peek(length - 1)) != std::string_view::npos;
        if (!is_word_character(c) && c != '.' && !is_sign) break;
    }
    Token token = take(Token::Kind::literal, length);
    if (const auto number = read_number(token.text, token.span)) {
        token.value = *number;
    } else if (const auto special = read_non_finite(token.text)) {
        token.value = Value::real(*special);
    } else {
        fail_as_bad_number(token);
    }
    return token;
}

Token Lexer::take_word() {
    size_t length = 1;
    while (is_word_character(peek(length))) ++length;
    Token token =
        take(is_operator_word(text_.substr(at_, length)) ? Token::Kind::symbol : Token::Kind::word, length);
    if (const auto truth = read_boolean(token.text)) {
        token.kind = Token::Kind::literal;
        token.value = Value::boolean(*truth);
    }
    return token;
}

Token Lexer::take_text() {
    std::string text;
    for (size_t length = 1; at_ + length < text_.size(); ++length) {
        char c = peek(length);
        if (c == peek(0)) {
            Token token = take(Token::Kind::literal, length + 1);
            token.value = Value::text(std::move(text));
            return token;
        }
        if (c == '\\' && std::string_view("\\\"'nt").find(peek(length + 1)) != std::string_view::npos) {
            c = peek(++length);
            c = c == 'n' ? '\n' : c == 't' ? '\t' : c;
        }
        text += c;
    }
    fail(error("expression-syntax", cursor_.span_of(at_, 1), "this text has no closing quote")
             .help(fmt::format("end it with {}", peek(0))));
}

Token Lexer::take_symbol() {
    constexpr std::array<std::string_view, 12> pairs{
        "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->", "${"};
    const bool is_pair = std::find(pairs.begin(), pairs.end(), text_.substr(at_, 2)) != pairs.end();
    size_t length = is_pair ? 2 : 1;
    // A character outside ASCII is kept whole, so that the message can show it.
    while ((static_cast<unsigned char>(peek(length)) & 0xc0) == 0x80) ++length;
    return take(Token::Kind::symbol, length);
}

}  // namespace clpipe
