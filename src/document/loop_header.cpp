#include <fmt/core.h>

#include "base/words.hpp"
#include "document/sections.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

Template file_pattern(const ExprNode& call, Reader& reader) {
    if (call.operands.size() != 1) {
        fail(error("wrong-count", call.span,
                   fmt::format("files() takes 1 argument, but this has {}", call.operands.size()))
                 .help("give one pattern, as in files(\"frames/*.png\")"));
    }
    const Expr& pattern = call.operands[0];
    const auto* text = std::get_if<Text>(&pattern->value.data);
    if (text == nullptr) return {{{"", pattern, ""}}, pattern->span};
    return reader.text_template(text->text, pattern->span.part(1, pattern->span.length - 2));
}

}  // namespace

void read_loop_header(const YamlNode& node, Reader& reader, ForDecl& loop) {
    constexpr std::string_view example = "write it as in `for: t in range(10)` or `for: x in [1, 2, 4]`";
    const std::string_view text = trimmed(text_of(node, "a loop such as `t in range(10)`"));
    const std::string_view variable = text.substr(0, text.find_first_of(" \t\n"));
    std::string_view rest = trimmed(text.substr(variable.size()));
    if (is_identifier(variable) && !rest.empty())
        loop.variable = identifier_of({std::string(variable), locate(text, node.span, 0, variable.size())});
    if (loop.variable.text.empty() || !rest.starts_with("in") || is_identifier(rest.substr(0, 3))) {
        fail(error("bad-value", node.span, "a loop needs a variable, then `in`, then what it runs over")
                 .help(std::string(example)));
    }
    rest.remove_prefix(2);
    if (const size_t dots = rest.find("..");
        dots != std::string_view::npos && rest.find('(') == std::string_view::npos) {
        fail(error("bad-value", node.span, "a counted loop is written with range()")
                 .help(fmt::format("write `{} in range({}, {})`, which leaves out its end", variable,
                                   trimmed(rest.substr(0, dots)), trimmed(rest.substr(dots + 2)))));
    }
    const Expr over = reader.expr(rest, locate(text, node.span, text.size() - rest.size(), rest.size()));
    if (over->kind == ExprNode::Kind::call && over->name == "range") {
        if (over->operands.empty() || over->operands.size() > 3) {
            fail(error("wrong-count", over->span,
                       fmt::format("range() takes 1 to 3 arguments, but this has {}", over->operands.size()))
                     .help("write range(end), range(begin, end) or range(begin, end, step)"));
        }
        loop.over = ForDecl::Counted{over->operands};
    } else if (over->kind == ExprNode::Kind::call && over->name == "files") {
        loop.over = ForDecl::Files{file_pattern(*over, reader)};
    } else {
        loop.over = ForDecl::Listed{over};
    }
}

}  // namespace clpipe
