#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "document/reader.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// The names in `i` or `(r, c)`; none when `head` is anything else.
std::vector<Name> formula_indices(std::string_view head, const YamlNode& node) {
    constexpr size_t most_indices = 64;
    head = trimmed(head);
    if (head.starts_with('(') && head.ends_with(')')) head = head.substr(1, head.size() - 2);
    std::vector<Name> indices;
    for (const std::string_view piece : split(head, ',')) {
        const std::string_view word = trimmed(piece);
        if (!is_identifier(word) || indices.size() == most_indices) return {};
        const Name index = identifier_of(Name{
            std::string(word), locate(node.text, node.span, word.data() - node.text.data(), word.size())});
        if (word != "_" &&
            std::ranges::any_of(indices, [&](const Name& other) { return other.text == word; })) {
            fail(error("bad-name", index.span, fmt::format("this formula has two indices called '{}'", word))
                     .help("give each axis a name of its own"));
        }
        indices.push_back(index);
    }
    return indices;
}

/// The other extensions are likely names of fields, as in `cells.bin`.
bool is_data_file_name(std::string_view text) {
    return text.find("->") == std::string_view::npos && (text.ends_with(".npy") || text.ends_with(".png") ||
                                                         text.ends_with(".csv") || text.ends_with(".tsv"));
}

DataSpec read_formula_or_value(const YamlNode& node, Reader& reader) {
    const std::string_view text = node.text;
    if (is_data_file_name(text)) {
        fail(error("bad-value", node.span, "expected data, but this is the name of a file")
                 .help(fmt::format("write {{file: {}}}", text)));
    }
    const size_t arrow = std::min(text.find("->"), text.find("=>"));
    std::vector<Name> indices =
        arrow == std::string_view::npos ? std::vector<Name>() : formula_indices(text.substr(0, arrow), node);
    if (indices.empty()) return {node.span, ValueData{reader.value(node)}};
    if (text[arrow] == '=') {
        fail(error("expression-syntax", locate(text, node.span, arrow, 2), "a formula's arrow is `->`")
                 .help("write it as in `i -> 2 * i`"));
    }
    const std::string_view body = text.substr(arrow + 2);
    return {node.span, FormulaData{std::move(indices),
                                   reader.expr(body, locate(text, node.span, arrow + 2, body.size()))}};
}

RandomData read_random(std::string_view key, Fields& fields, Reader& reader) {
    RandomData random;
    if (key == "normal") random.distribution = RandomData::Distribution::normal;
    fields.read(key, [&](const YamlNode& node) {
        const Expr pair = reader.value(node);
        if (pair->kind != ExprNode::Kind::list || pair->operands.size() != 2) {
            fail(error("bad-value", node.span, fmt::format("`{}` needs a list of two values", key))
                     .help(key == "normal" ? "write [mean, standard deviation], as in [0, 1]"
                                           : "write [low, high], as in [0, 1]"));
        }
        random.first = pair->operands[0];
        random.second = pair->operands[1];
    });
    random.seed = fields.expr("seed");
    return random;
}

FieldsData read_field_data(const YamlNode& node, Reader& reader) {
    if (!node.is(YamlNode::Kind::mapping)) fail_as_unexpected(node, "a mapping of fields to their data");
    FieldsData data;
    reader.attempt_all(node.entries, [&](const YamlEntry& entry) {
        data.fields.push_back({word_of(*entry.key), read_data(*entry.value, reader)});
    });
    return data;
}

}  // namespace

DataSpec read_data(const YamlNode& node, Reader& reader) {
    if (!node.is(YamlNode::Kind::mapping)) return read_formula_or_value(node, reader);
    const KeySet* kind = kind_by_leading_key(node, format_keys().data);
    if (kind == nullptr) {
        report_no_leading_key(node, format_keys().data, "data given as a mapping", reader);
        throw AlreadyReported();
    }
    Fields fields(node, *kind, reader);
    DataSpec data{node.span, {}};
    if (kind->name == "repeat") {
        fields.read("repeat", [&](const YamlNode& value) { data.form = RepeatData{reader.value(value)}; });
    } else if (kind->name == "fields") {
        fields.read("fields", [&](const YamlNode& value) { data.form = read_field_data(value, reader); });
    } else if (kind->name == "file") {
        data.form =
            FileData{fields.text_template("file").value_or(Template{}), fields.choice<FileFormat>("format"),
                     fields.expr("offset"), fields.expr("scale"), fields.expr("skip")};
    } else {
        data.form = read_random(kind->name, fields, reader);
    }
    if (!fields.ok()) throw AlreadyReported();
    return data;
}

}  // namespace clpipe
