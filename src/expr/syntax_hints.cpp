#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/words.hpp"
#include "expr/lexer.hpp"
#include "expr/parse.hpp"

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

}  // namespace

const char* hint_for_name(std::string_view name) {
    for (const auto& row : foreign_names) {
        const std::vector<std::string_view> words = split(row.first, ' ');
        if (std::find(words.begin(), words.end(), lower_case(name)) != words.end()) return row.second;
    }
    return nullptr;
}

Diagnostic unexpected_token(const Token& token, const Token& previous, std::string_view wanted) {
    const std::string found =
        token.kind == Token::Kind::end ? "the expression ends here" : fmt::format("found '{}'", token.text);
    Diagnostic problem =
        error("expression-syntax", token.span, fmt::format("expected {}, but {}", wanted, found));
    if (std::string hint = hint_for(token, previous); !hint.empty()) problem.help(std::move(hint));
    return problem;
}

}  // namespace clpipe
