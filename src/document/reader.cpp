#include "document/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/words.hpp"
#include "expr/lanes.hpp"
#include "expr/number.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

std::string_view kind_of_node(const YamlNode& node) {
    if (node.is(YamlNode::Kind::list)) return "a list";
    if (node.is(YamlNode::Kind::mapping)) return "a mapping";
    if (node.is(YamlNode::Kind::null) && !node.text.empty()) return "null";
    return node.text.empty() ? "empty" : "a single value";
}

/// Where the extents start in "float[4]" or "${types[0]}[4]".
size_t extents_start(std::string_view text) {
    const size_t last_placeholder = text.rfind('}');
    return std::min(text.find('[', last_placeholder == std::string_view::npos ? 0 : last_placeholder),
                    text.size());
}

size_t closing_bracket(std::string_view text, size_t open) {
    int depth = 0;
    for (size_t at = open; at < text.size(); ++at) {
        depth += (text[at] == '[' ? 1 : 0) - (text[at] == ']' ? 1 : 0);
        if (depth == 0 && text[at] == ']') return at;
    }
    return text.size() - 1;
}

}  // namespace

void fail_as_unexpected(const YamlNode& node, std::string_view wanted) {
    if (node.is(YamlNode::Kind::broken)) throw AlreadyReported();
    Diagnostic problem =
        error("bad-value", node.span, fmt::format("expected {}, but this is {}", wanted, kind_of_node(node)));
    if (node.is(YamlNode::Kind::null)) {
        problem.help(node.text.empty() ? "write a value after the colon, or indent the lines below further"
                                       : "give a value; a null pointer is written nullptr");
    } else if (node.is(YamlNode::Kind::list) && wanted.starts_with("a mapping")) {
        problem.help("write `name: ...` for each, with no dash before it");
    } else if (node.text.find(':') != std::string::npos) {
        problem.help("YAML needs a space after each colon");
    }
    fail(problem);
}

const std::string& text_of(const YamlNode& node, std::string_view wanted) {
    if (!node.is(YamlNode::Kind::scalar)) fail_as_unexpected(node, wanted);
    if (node.text.find('\0') != std::string::npos)
        fail(error("bad-value", node.span, "text cannot hold a zero byte"));
    return node.text;
}

Name word_of(const YamlNode& node) {
    if (trimmed(text_of(node, "a name")).empty()) fail_as_unexpected(node, "a name");
    return {std::string(trimmed(node.text)), node.span};
}

bool boolean_of(const YamlNode& node) {
    if (const auto truth = read_boolean(text_of(node, "true or false"))) return *truth;
    fail(error("bad-value", node.span, fmt::format("expected true or false, but this is '{}'", node.text)));
}

Name identifier_of(const Name& name) {
    if (is_identifier(name.text) && !is_reserved_word(name.text)) return name;
    Diagnostic problem = error("bad-name", name.span, fmt::format("'{}' cannot be a name", name.text));
    if (is_reserved_word(name.text))
        fail(problem.help("expressions give this word a meaning of its own; pick another"));
    if (name.text.find_first_of(":=") != std::string::npos)
        fail(problem.help("write `name: value`, with a space after the colon"));
    if (name.text.find_first_not_of("0123456789 ") == std::string::npos) {
        fail(problem.help(
            "a comma ends a value inside {...}; write several values as [4, 4], and group digits as 1_000"));
    }
    fail(problem.help("use letters, digits and underscores, and do not start with a digit"));
}

Name declared_name(const YamlEntry& entry) {
    const std::string& key = entry.key->text;
    return {std::string(trimmed(key.substr(0, key.find_first_of(":=")))), entry.key->span};
}

bool lacks_colon(const YamlEntry& entry) {
    const Span& key = entry.key->span;
    const std::string& file = key.file->text();
    const size_t next = file.find_first_not_of(" \"'", key.offset + key.length);
    return entry.value->is(YamlNode::Kind::null) && (next == std::string::npos || file[next] != ':');
}

std::vector<const YamlNode*> one_or_more(const YamlNode& node) {
    if (node.is(YamlNode::Kind::list) || node.is(YamlNode::Kind::null)) return node.items;
    return {&node};
}

std::span<const YamlEntry> entries_of(const YamlNode& node, std::string_view wanted) {
    if (!node.is(YamlNode::Kind::mapping) && !node.is(YamlNode::Kind::null)) fail_as_unexpected(node, wanted);
    return node.entries;
}

std::string written_text(const YamlNode& node) {
    if (node.is(YamlNode::Kind::scalar)) return std::string(trimmed(node.text));
    constexpr size_t longest = 200;
    return node.span.file->text().substr(node.span.offset, std::min<size_t>(node.span.length, longest));
}

void Reader::report(const Diagnostic& diagnostic) {
    check_error_count(diagnostics_, {});
    diagnostics_.add(diagnostic);
}

void Reader::count_terms(uint64_t terms, const Span& span) {
    terms_ += terms;
    if (terms_ > max_document_terms)
        throw LimitPassed{span, "terms in its expressions and cases", max_document_terms,
                          "put bulk data in a file"};
}

Expr Reader::expr(std::string_view text, const Span& span) {
    Expr parsed = parse_expr(text, span);
    count_terms(parsed->weight, span);
    return parsed;
}

Expr Reader::expr(const YamlNode& node) {
    if (text_of(node, "an expression").empty()) fail_as_unexpected(node, "an expression");
    return expr(node.text, node.span);
}

Expr Reader::value(const YamlNode& node) {
    constexpr size_t longest_with_places = 10'000;
    if (node.is(YamlNode::Kind::list)) return list(node, node.values > longest_with_places);
    if (!node.is(YamlNode::Kind::mapping)) return expr(node);
    std::vector<Expr> entries;
    for (NamedExpr& field : named_values(node)) {
        if (field.value)
            entries.push_back(
                make_expr(ExprNode::Kind::entry, field.name.span, {field.value}, field.name.text));
    }
    if (entries.size() != node.entries.size()) throw AlreadyReported();
    return make_expr(ExprNode::Kind::mapping, node.span, std::move(entries));
}

Expr Reader::list(const YamlNode& node, bool may_pack) {
    Composite packed;
    std::vector<Expr> items;
    attempt_all(node.items, [&](const YamlNode* item) {
        Expr each = item->is(YamlNode::Kind::list) ? list(*item, may_pack) : value(*item);
        if (may_pack && items.empty() && each->kind == ExprNode::Kind::constant)
            return packed.items.push_back(each->value);
        for (Value& earlier : std::exchange(packed.items, {}))
            items.push_back(constant_expr(std::move(earlier), node.span));
        items.push_back(std::move(each));
    });
    if (!packed.items.empty()) return constant_expr(make_list(std::move(packed), node.span), node.span);
    return make_expr(ExprNode::Kind::list, node.span, std::move(items));
}

Template Reader::text_template(std::string_view text, const Span& span) {
    Template parsed = parse_template(text, span);
    for (const Template::Part& part : parsed.parts) count_terms(part.expr ? part.expr->weight + 1 : 0, span);
    return parsed;
}

Template Reader::text_template(const YamlNode& node) {
    if (trimmed(text_of(node)).empty()) fail_as_unexpected(node, "text");
    return text_template(trimmed(node.text), node.span);
}

Sizes Reader::sizes(const YamlNode& node) {
    if (node.is(YamlNode::Kind::mapping)) fail_as_unexpected(node, "a size or a list of sizes");
    const Expr whole = value(node);
    if (whole->kind != ExprNode::Kind::list) return {{whole}, node.span};
    if (whole->operands.empty())
        fail(error("bad-value", node.span, "this list of sizes is empty").help("give at least one size"));
    return {whole->operands, node.span};
}

TypeRef Reader::type(const YamlNode& node) {
    const std::string_view text = trimmed(text_of(node, "a type"));
    size_t at = extents_start(text);
    const std::string_view name = trimmed(text.substr(0, at));
    if (name.empty()) fail_as_unexpected(node, "a type such as float or \"float[4]\"");
    TypeRef type{text_template(name, locate(text, node.span, 0, name.size())), {}, node.span};
    while (at < text.size()) {
        const size_t length = closing_bracket(text, at) + 1 - at;
        const Expr extents = expr(text.substr(at, length), node.span.part(at, length));
        if (extents->kind != ExprNode::Kind::list || extents->operands.empty()) {
            fail(error("bad-value", extents->span, "expected the length of an array in brackets")
                     .help("write an array type as \"float[4]\""));
        }
        type.extents.insert(type.extents.end(), extents->operands.begin(), extents->operands.end());
        at += length;
    }
    return type;
}

std::vector<Name> Reader::words(const YamlNode& node) {
    std::vector<Name> names;
    for (const YamlNode* item : one_or_more(node)) names.push_back(word_of(*item));
    return names;
}

std::vector<NamedExpr> Reader::named_values(const YamlNode& node) {
    std::vector<NamedExpr> named;
    for (const YamlEntry& entry : entries_of(node, "a mapping of names to values")) {
        attempt([&] {
            named.push_back({declared_name(entry), nullptr});
            identifier_of(entry);
            named.back().value = value(*entry.value);
        });
    }
    return named;
}

}  // namespace clpipe
