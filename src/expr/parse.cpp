#include "expr/parse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "expr/lexer.hpp"
#include "expr/operators.hpp"

namespace clpipe {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> habits{{
    {"&&", "write `and` in place of `&&`"},
    {"||", "write `or` in place of `||`"},
    {"!", "write `not` in place of `!`"},
    {"?", ternary_hint},
    {"if", "write if(condition, a, b) in place of `a if condition else b`"},
    {"=", "compare with `==`; a variable is assigned by a `set` step"},
    {"->", "a formula such as `i -> 2 * i` can only be the whole value of init, with or equals"},
    {"${", "`${...}` is for paths and other text; in an expression, write the name alone"},
    {"$", "write the name alone, without `$`"},
    {",", "put several values in brackets, as in [a, b]; digits are grouped as in 1_000"},
    {"{", "write a mapping as YAML, without quotes around it"},
    {";", "remove the `;`"},
}};

constexpr std::array<std::pair<std::string_view, const char*>, 7> foreign_names{{
    {"null none", "a null pointer is written nullptr"},
    {"device", "name a property, as in device.max_work_group_size"},
    {"yes no on off", "write true or false"},
    {"random rand uniform", "random data is written {random: [0, 1], seed: 1}"},
    {"normal randn", "normal data is written {normal: [0, 1], seed: 1}"},
    {"zero zeros ones", "one number fills every element, as in `init: 0`"},
    {"iota arange linspace get_global_id", formula_hint},
}};

std::string hint_for(const Token& token, const Token& previous) {
    for (const auto& habit : habits) {
        if (token.text == habit.first) return std::string(habit.second);
    }
    if (token.kind == Token::Kind::end)
        return "complete the expression, or put it in quotes if YAML cut it short";
    if (static_cast<unsigned char>(token.text[0]) >= 0x80) {
        return "this character is not ASCII; it may have come from pasting, so type it again";
    }
    const bool starts_value = token.kind != Token::Kind::symbol || token.is("(");
    if (!starts_value) return "";
    if (previous.is(")")) return "an operator is missing; a cast is written float(x) or int2(a, b)";
    return "put an operator or a comma between the two values; text needs quotes of its own, as in "
           "'\"text\"'";
}

/// Says that `token` stands where `wanted` should, and what a C or Python programmer likely meant.
Diagnostic unexpected_token(const Token& token, const Token& previous, std::string_view wanted) {
    const std::string found =
        token.kind == Token::Kind::end ? "the expression ends here" : fmt::format("found '{}'", token.text);
    Diagnostic problem =
        error("expression-syntax", token.span, fmt::format("expected {}, but {}", wanted, found));
    if (std::string hint = hint_for(token, previous); !hint.empty()) problem.help(std::move(hint));
    return problem;
}

/// Python's, from the loosest to the tightest.
enum Precedence {
    by_or,
    by_and,
    by_not,
    by_comparison,
    by_bit_or,
    by_bit_xor,
    by_bit_and,
    by_shift,
    by_sum,
    by_product,
    by_sign,
    by_power
};

struct Infix {
    Operator op;
    Precedence precedence;
};

constexpr std::array<Infix, 20> infix_operators{{
    {Operator::add, by_sum},
    {Operator::subtract, by_sum},
    {Operator::multiply, by_product},
    {Operator::divide, by_product},
    {Operator::floor_divide, by_product},
    {Operator::modulo, by_product},
    {Operator::power, by_power},
    {Operator::shift_left, by_shift},
    {Operator::shift_right, by_shift},
    {Operator::bit_and, by_bit_and},
    {Operator::bit_or, by_bit_or},
    {Operator::bit_xor, by_bit_xor},
    {Operator::equal, by_comparison},
    {Operator::not_equal, by_comparison},
    {Operator::less, by_comparison},
    {Operator::less_equal, by_comparison},
    {Operator::greater, by_comparison},
    {Operator::greater_equal, by_comparison},
    {Operator::logical_and, by_and},
    {Operator::logical_or, by_or},
}};

const Infix* infix_of(const Token& token) {
    if (token.kind != Token::Kind::symbol) return nullptr;
    for (const Infix& infix : infix_operators) {
        if (token.text == symbol_of(infix.op)) return &infix;
    }
    return nullptr;
}

Expr operation_expr(Operator op, Span span, std::vector<Expr> operands) {
    const auto kind = operands.size() == 1 ? ExprNode::Kind::unary : ExprNode::Kind::binary;
    return make_expr({.kind = kind, .op = op, .span = std::move(span), .operands = std::move(operands)});
}

class ExprParser {
public:
    ExprParser(std::string_view text, const Span& span) : lexer_(text, span), token_(lexer_.next()) {}

    Expr whole() {
        Expr expr = operation(by_or);
        if (token_.kind != Token::Kind::end) fail_here("an operator");
        return expr;
    }

private:
    using Kind = ExprNode::Kind;

    void advance() { previous_ = std::exchange(token_, lexer_.next()); }

    bool accept(std::string_view symbol) {
        if (!token_.is(symbol)) return false;
        advance();
        return true;
    }

    [[noreturn]] void fail_here(std::string_view wanted) const {
        fail(unexpected_token(token_, previous_, wanted));
    }

    /// From `start` to the end of the last token taken.
    Span since(Span start) const {
        const uint32_t end = previous_.span.offset + previous_.span.length;
        start.length = end > start.offset ? end - start.offset : 0;
        return start;
    }

    Expr operation(Precedence loosest) {
        if (++nesting_ > max_expr_depth) fail_as_too_deep(token_.span);
        const Span start = token_.span;
        Expr left = prefixed();
        // The right side of the last comparison: `a < b < c` means `a < b and b < c`.
        Expr compared;
        for (const Infix* infix = infix_of(token_); infix != nullptr && infix->precedence >= loosest;
             infix = infix_of(token_)) {
            advance();
            const Expr right =
                operation(infix->precedence == by_power ? by_sign : Precedence(infix->precedence + 1));
            if (compared && infix->precedence == by_comparison) {
                const Expr link = operation_expr(infix->op, since(compared->span), {compared, right});
                left = operation_expr(Operator::logical_and, since(start), {left, link});
            } else {
                left = operation_expr(infix->op, since(start), {left, right});
            }
            compared = infix->precedence == by_comparison ? right : nullptr;
        }
        --nesting_;
        return left;
    }

    Expr prefixed() {
        const Span start = token_.span;
        if (accept("+")) return operation(by_sign);
        if (!accept("-") && !accept("~") && !accept("not")) return suffixed();
        const Operator op = previous_.is("-")   ? Operator::negate
                            : previous_.is("~") ? Operator::bit_not
                                                : Operator::logical_not;
        const Expr operand = operation(op == Operator::logical_not ? by_not : by_sign);
        if (op == Operator::negate && operand->kind == Kind::constant && operand->value.is_number()) {
            Value negated = apply_unary(op, operand->value, since(start));
            negated.scalar = operand->value.scalar;
            return constant_expr(std::move(negated), since(start));
        }
        return operation_expr(op, since(start), {operand});
    }

    Expr suffixed() {
        const Span start = token_.span;
        Expr expr = primary();
        while (accept(".") || accept("[")) {
            if (previous_.is("[")) {
                if (token_.is("]")) fail_here("an index");
                std::vector<Expr> operands = items("]", &ExprParser::index_or_range);
                operands.insert(operands.begin(), expr);
                expr = make_expr(Kind::subscript, since(start), std::move(operands));
            } else {
                if (token_.kind != Token::Kind::word) fail_here("the name of a field");
                advance();
                expr = make_expr(Kind::member, since(start), {expr}, std::string(previous_.text));
            }
        }
        return expr;
    }

    Expr primary() {
        const Span start = token_.span;
        if (accept("(")) {
            Expr inner = argument();
            if (!accept(")")) fail_here("')'");
            return inner;
        }
        if (accept("[")) {
            std::vector<Expr> listed = items("]", &ExprParser::argument);
            if (listed.size() == 1 && listed[0]->kind == Kind::loop) return listed[0];
            return make_expr(Kind::list, since(start), std::move(listed));
        }
        if (token_.kind != Token::Kind::literal && token_.kind != Token::Kind::word) fail_here("a value");
        advance();
        if (previous_.kind == Token::Kind::literal) return constant_expr(previous_.value, start);
        std::string name(previous_.text);
        if (!accept("(")) return make_expr(Kind::name, start, {}, std::move(name));
        std::vector<Expr> arguments = items(")", &ExprParser::argument);
        return make_expr(Kind::call, since(start), std::move(arguments), std::move(name));
    }

    Expr value() { return operation(by_or); }

    /// `for`, `in` and `if` are not reserved: they count only where no name can stand.
    bool accept_word(std::string_view word) {
        if (token_.kind != Token::Kind::word || token_.text != word) return false;
        advance();
        return true;
    }

    Expr argument() {
        const Span start = token_.span;
        const Expr term = value();
        return with_for_parts(term, start);
    }

    Expr with_for_parts(const Expr& term, const Span& start) {
        if (!accept_word("for")) return term;
        if (++nesting_ > max_expr_depth) fail_as_too_deep(token_.span);
        if (token_.kind != Token::Kind::word) fail_here("the name of an index");
        advance();
        std::string name(previous_.text);
        if (!accept_word("in")) {
            fail(error("expression-syntax", token_.span, fmt::format("expected `in` after `for {}`", name))
                     .help("give each index a part of its own, as in `for r in range(3) for c in range(4)`"));
        }
        const Expr over = value();
        Expr condition;
        while (accept_word("if")) {
            const Expr test = value();
            condition = condition
                            ? operation_expr(Operator::logical_and, since(condition->span), {condition, test})
                            : test;
        }
        const Expr inner = with_for_parts(term, start);
        --nesting_;
        return make_expr(Kind::loop, since(start), {over, condition, inner}, std::move(name));
    }

    Expr index_or_range() {
        const Span start = token_.span;
        Expr begin = token_.is(":") ? nullptr : value();
        if (!accept(":")) return begin;
        const Expr end = token_.is(",") || token_.is("]") || token_.is(":") ? nullptr : value();
        std::vector<Expr> bounds{begin, end};
        if (accept(":") && !token_.is(",") && !token_.is("]")) bounds.push_back(value());
        return make_expr(Kind::range, since(start), std::move(bounds));
    }

    std::vector<Expr> items(std::string_view closer, Expr (ExprParser::*item)()) {
        std::vector<Expr> found;
        while (!accept(closer)) {
            found.push_back((this->*item)());
            if (!accept(",") && !token_.is(closer)) fail_here(fmt::format("',' or '{}'", closer));
        }
        return found;
    }

    Lexer lexer_;
    Token token_;
    Token previous_;
    uint32_t nesting_ = 0;
};

}  // namespace

Expr parse_expr(std::string_view text, const Span& span) {
    return ExprParser(text, span).whole();
}

const char* hint_for_name(std::string_view name) {
    for (const auto& row : foreign_names) {
        const std::vector<std::string_view> words = split(row.first, ' ');
        if (std::find(words.begin(), words.end(), lower_case(name)) != words.end()) return row.second;
    }
    return nullptr;
}

}  // namespace clpipe
