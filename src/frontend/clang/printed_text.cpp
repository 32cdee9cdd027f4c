#include "frontend/clang/printed_text.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

/// Longest first.
constexpr std::array<std::string_view, 35> printed_operators{
    "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&",
    "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+",  "-",  "*",
    "/",   "%",   "<",  ">",  "=",  "&",  "|",  "^",  "!",  "~",  ","};

std::string printed(const Cursor& function, bool with_body) {
    const Libclang& clang = libclang();
    CXPrintingPolicy policy = clang.getCursorPrintingPolicy(function.raw);
    clang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, with_body ? 0 : 1);
    std::string text = take_string(clang.getCursorPrettyPrinted(function.raw, policy));
    clang.PrintingPolicy_dispose(policy);
    return text;
}

/// The length of the parentheses that start at the first `(` of `text`, with what is before them.
size_t through_parentheses(std::string_view text) {
    int depth = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '(') ++depth;
        if (text[at] == ')' && --depth == 0) return at + 1;
    }
    return text.size();
}

size_t quoted_length(std::string_view text) {
    size_t at = 1;
    while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
    return std::min(at + 1, text.size());
}

size_t number_length(std::string_view text) {
    size_t at = 1;
    while (at < text.size() && (is_word_character(text[at]) || text[at] == '.' ||
                                (text[at - 1] == 'E' && (text[at] == '+' || text[at] == '-')))) {
        ++at;
    }
    return at;
}

/// The length of the token that starts `text`.
size_t token_length(std::string_view text) {
    if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
    if (text[0] == '#') return std::min(text.find('\n'), text.size());
    if (text[0] >= '0' && text[0] <= '9') return number_length(text);
    if (text.starts_with("__attribute__") || text.starts_with("(unnamed ") ||
        text.starts_with("(anonymous ")) {
        return through_parentheses(text);
    }
    if (is_word_character(text[0])) return leading_word(text).size();
    const auto* const found = std::ranges::find_if(
        printed_operators, [&](std::string_view each) { return text.starts_with(each); });
    return found == printed_operators.end() ? 1 : found->size();
}

std::vector<std::string_view> printed_tokens(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!(text = trimmed(text)).empty()) {
        tokens.push_back(text.substr(0, token_length(text)));
        text.remove_prefix(tokens.back().size());
    }
    return tokens;
}

/// Clang puts spaces around binary operators and around nothing else that looks like one.
bool has_spaces_around(std::string_view token) {
    return *(token.data() - 1) == ' ' && *(token.data() + token.size()) == ' ';
}

ForParts parts_of_for(const std::vector<std::string_view>& tokens, size_t at) {
    const auto start = tokens.begin() + static_cast<ptrdiff_t>(at) + 2;
    const auto first = std::find(start, tokens.end() - 2, ";");
    const auto second = std::find(first + 1, tokens.end() - 1, ";");
    return {first != start, second != first + 1, second + 1 != tokens.end() && second[1] != ")"};
}

}  // namespace

std::string attribute_arguments(const Cursor& function, const std::string& attribute) {
    const std::string head = printed(function, false);
    const size_t at = head.find("(" + attribute + "(");
    if (at == std::string::npos) return {};
    const std::string_view rest = std::string_view(head).substr(at + 1 + attribute.size());
    return std::string(rest.substr(1, through_parentheses(rest) - 2));
}

PrintedMarks marks_in(const Cursor& function) {
    PrintedMarks marks;
    const std::string printed_function = printed(function, true);
    const std::vector<std::string_view> tokens = printed_tokens(printed_function);
    for (size_t at = std::ranges::find(tokens, "{") - tokens.begin(); at + 1 < tokens.size(); ++at) {
        const std::string_view token = tokens[at];
        const auto* const known = std::ranges::find(printed_operators, token);
        if (token == "." || token == "->") {
            marks.members.emplace_back(tokens[at + 1]);
        } else if (token == "for" && at + 4 < tokens.size()) {
            marks.loops.push_back(parts_of_for(tokens, at));
        } else if (known != printed_operators.end() &&
                   (has_spaces_around(token) || (token != "," && token != "*"))) {
            marks.operators.emplace_back(*known);
        }
    }
    return marks;
}

}  // namespace clpipe::reflection
