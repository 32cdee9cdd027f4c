#pragma once

#include <string_view>

#include "types/value.hpp"

namespace clpipe {

struct Token {
    /// A `symbol` is punctuation, or one of the words `and`, `or` and `not`.
    enum class Kind { end, literal, word, symbol };
    Kind kind = Kind::end;
    std::string_view text;
    Span span;
    Value value;

    bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

/// Follows a decoded YAML scalar through the file's own text, which may add escapes and indentation.
class TextCursor {
public:
    TextCursor(std::string_view text, Span span);

    /// `from` may not lie before the end of the previous call's stretch.
    Span span_of(size_t from, size_t count);

private:
    size_t advance_to(size_t position);

    std::string_view text_;
    Span span_;
    std::string_view written_;
    size_t in_text_ = 0;
    size_t in_file_ = 0;
};

class Lexer {
public:
    Lexer(std::string_view text, const Span& span) : text_(text), cursor_(text, span) {}

    Token next();

private:
    Token take(Token::Kind kind, size_t length);
    Token take_number();
    Token take_word();
    Token take_text();
    Token take_symbol();
    char peek(size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

    std::string_view text_;
    TextCursor cursor_;
    size_t at_ = 0;
    /// Tells the member in `x.inf` from YAML's `.inf`.
    bool after_operand_ = false;
};

}  // namespace clpipe
