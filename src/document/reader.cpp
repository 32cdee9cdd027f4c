#include "document/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/words.hpp"
#include "expr/lists.hpp"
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

std::vector<std::string> key_names(const KeySet& keys) {
    std::vector<std::string> names;
    for (const KeySpec& key : keys.keys) {
        if (!key.name.starts_with('$')) names.emplace_back(key.name);
    }
    return names;
}

std::string quoted_keys(std::initializer_list<std::string_view> keys, std::string_view conjunction) {
    std::vector<std::string> names;
    for (const std::string_view key : keys) names.push_back(fmt::format("`{}`", key));
    return listing(names, conjunction);
}

Diagnostic both_keys(const YamlNode& first, const YamlNode& second) {
    return error("conflicting-keys", second.span,
                 fmt::format("`{}` and `{}` cannot be used together", first.text, second.text))
        .note(fmt::format("`{}` is here", first.text), first.span);
}

/// The kinds of step that do have `key`.
std::vector<std::string> steps_with_key(std::string_view key) {
    std::vector<std::string> names;
    for (const KeySet& step : format_keys().steps) {
        if (step.find(key) != nullptr) names.push_back(fmt::format("`{}`", step.name));
    }
    return names;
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

const KeySpec* intended_key(std::string_view word, const KeySet& keys) {
    std::string plain = lower_case(word);
    std::ranges::replace(plain, '-', '_');
    for (const KeySpec& key : keys.keys) {
        const std::vector<std::string_view> synonyms = split(key.synonyms, ' ');
        if (!plain.empty() && std::ranges::find(synonyms, plain) != synonyms.end()) return &key;
    }
    const auto match = nearest(word, key_names(keys));
    return match ? keys.find(*match) : nullptr;
}

Diagnostic unknown_key(const YamlEntry& entry, const KeySet& keys) {
    const std::string& word = entry.key->text;
    Diagnostic problem =
        error("unknown-key", entry.key->span, fmt::format("{} has no key '{}'", keys.noun, word));
    if (std::ranges::any_of(word, [](unsigned char c) { return c >= 0x80; })) {
        return problem.help(
            "it holds a character that is not ASCII, perhaps a pasted non-breaking space; type it again");
    }
    if (word.find(':') != std::string::npos) return problem.help("YAML needs a space after each colon");
    if (const KeySpec* key = intended_key(word, keys))
        return problem.help(fmt::format("did you mean '{}'?", key->name));
    if (lacks_colon(entry)) {
        return problem.help(
            "a comma ends a value inside {...}; put a list in brackets, and text with a comma in quotes");
    }
    if (const auto steps = steps_with_key(word); keys.find("after") != nullptr && !steps.empty()) {
        problem.note(fmt::format("it is a key of {} steps", listing(steps)));
    }
    return problem.help("its keys are " + listing(key_names(keys)));
}

const KeySet* kind_by_leading_key(const YamlNode& node, std::span<const KeySet> kinds) {
    const KeySet* found = nullptr;
    const YamlNode* found_key = nullptr;
    for (const YamlEntry& entry : node.entries) {
        const auto kind =
            std::ranges::find_if(kinds, [&](const KeySet& each) { return each.name == entry.key->text; });
        // `do` leads a step of its own, but is also a key of `for`.
        if (kind == kinds.end() || (found != nullptr && found->find(kind->name) != nullptr)) continue;
        if (found != nullptr && kind->find(found->name) == nullptr) {
            fail(both_keys(*found_key, *entry.key)
                     .help(kind->find("after") != nullptr ? "start each step with its own `- `"
                                                          : "keep one of the two"));
        }
        found = &*kind;
        found_key = entry.key;
    }
    return found;
}

void report_no_leading_key(const YamlNode& node, std::span<const KeySet> kinds, std::string_view noun,
                           Reader& reader) {
    KeySet leading{"", noun, {}};
    for (const KeySet& kind : kinds) leading.keys.push_back(kind.keys[0]);
    for (const YamlEntry& entry : node.entries) {
        const std::string& key = entry.key->text;
        if (const size_t space = key.find(' ');
            space != std::string::npos && leading.find(key.substr(0, space)) != nullptr) {
            return reader.report(
                error("unknown-key", entry.key->span, fmt::format("{} has no key '{}'", noun, key))
                    .help(fmt::format("put the colon after the first word: `{}:{}`", key.substr(0, space),
                                      key.substr(space))));
        }
        const bool is_known = std::ranges::any_of(
            kinds, [&](const KeySet& kind) { return kind.find(entry.key->text) != nullptr; });
        const bool is_explained = entry.key->text.find(':') != std::string::npos ||
                                  intended_key(entry.key->text, leading) != nullptr;
        if (!is_known && is_explained) return reader.report(unknown_key(entry, leading));
    }
    Diagnostic problem =
        error("missing-key", node.span,
              fmt::format("{} needs one of the keys {}", noun, listing(key_names(leading), "or")));
    reader.report(problem.help(
        leading.find("fields") != nullptr
            ? "give a struct's fields as {fields: {mass: 1}}, or list whole elements as [{mass: 1}]"
            : "if these keys belong to the step above, remove the `- ` before them"));
}

Fields::Fields(const YamlNode& node, const KeySet& keys, Reader& reader)
    : node_(node), keys_(keys), reader_(reader) {
    if (!node.is(YamlNode::Kind::mapping))
        fail_as_unexpected(
            node, fmt::format("{} as a mapping with keys such as `{}`", keys.noun, keys.keys[0].name));
    for (const YamlEntry& entry : node.entries) {
        if (keys.find(entry.key->text) != nullptr) continue;
        reader.report(unknown_key(entry, keys));
        has_unknown_keys_ = true;
        ok_ = false;
    }
}

const YamlNode* Fields::find(std::string_view key) const {
    if (keys_.find(key) == nullptr) throw std::logic_error(fmt::format("the key table lacks '{}'", key));
    return node_.find(key);
}

size_t Fields::choice_of(const YamlNode& value, const KeySpec& key) {
    const std::vector<std::string_view> choices = split(key.choices, ' ');
    const std::vector<std::string> names(choices.begin(), choices.end());
    const auto found = std::ranges::find(choices, lower_case(text_of(value, listing(names, "or"))));
    if (found != choices.end()) return found - choices.begin();
    fail(error("bad-value", value.span, fmt::format("`{}` cannot be '{}'", key.name, value.text))
             .suggest(value.text, names));
}

void Fields::need(std::initializer_list<std::string_view> keys, std::string_view advice) {
    if (has_unknown_keys_ ||
        std::ranges::any_of(keys, [&](std::string_view key) { return find(key) != nullptr; }))
        return;
    const Span& place = node_.entries.empty() ? node_.span : node_.entries[0].key->span;
    reader_.report(
        error("missing-key", place, fmt::format("{} needs {}", keys_.noun, quoted_keys(keys, "or")))
            .help(std::string(advice)));
    ok_ = false;
}

void Fields::at_most_one(std::initializer_list<std::string_view> keys) {
    const YamlNode* first = nullptr;
    for (const YamlEntry& entry : node_.entries) {
        if (std::ranges::find(keys, entry.key->text) == keys.end()) continue;
        if (first != nullptr) {
            reader_.report(
                both_keys(*first, *entry.key).help(fmt::format("keep one of {}", quoted_keys(keys, "and"))));
            ok_ = false;
        }
        first = entry.key;
    }
}

}  // namespace clpipe
