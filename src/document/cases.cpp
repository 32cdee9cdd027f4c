#include <fmt/core.h>

#include <unordered_map>

#include "base/words.hpp"
#include "document/combinations.hpp"
#include "document/reader.hpp"
#include "expr/evaluator.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

Value literal_of(const YamlNode& node) {
    if (node.is(YamlNode::Kind::list) || node.is(YamlNode::Kind::mapping)) {
        fail(error("bad-value", node.span, "a parameter is one number, boolean or text")
                 .help("put a list or a mapping under `let`; to try several values, use a `matrix` under "
                       "`cases`"));
    }
    return parse_literal(text_of(node, "a number, a boolean or text"), node.span);
}

Progression read_range(const YamlNode& node, Reader& reader) {
    const Expr call = reader.expr(node);
    const std::string usage = "write range(end), range(begin, end) or range(begin, end, step), with numbers";
    if (call->kind != ExprNode::Kind::call || call->operands.empty() || call->operands.size() > 3)
        fail(error("bad-value", node.span, "expected one range with 1 to 3 arguments").help(usage));
    std::vector<Int> bounds;
    for (const Expr& operand : call->operands)
        bounds.push_back(to_integer(ParamScope({}, {}, {}).constant(operand, usage), operand->span));
    if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
    if (bounds.size() == 2) bounds.push_back(1);
    if (bounds[2] == 0) fail(error("bad-value", node.span, "a range cannot have a step of 0").help(usage));
    return Progression::until(bounds[0], bounds[1], bounds[2]);
}

/// "n=1,wg=32", for a case with no name of its own.
std::string name_from_params(const YamlNode* params) {
    std::string name;
    for (const YamlEntry& entry : params != nullptr ? params->entries : std::vector<YamlEntry>()) {
        name += fmt::format("{}{}={}", name.empty() ? "" : ",", entry.key->text, written_text(*entry.value));
    }
    return name.empty() ? "default" : name;
}

/// Any text is a reason, so every way to say no must be known here: a miss would turn a failure green.
std::optional<std::string> failure_reason(const YamlNode& node) {
    if (node.is(YamlNode::Kind::null)) return std::nullopt;
    const std::string word = lower_case(trimmed(text_of(node, "the reason why the case fails")));
    for (const char* no : {"", "false", "no", "n", "off", "0", "null", "none", "~"}) {
        if (word == no) return std::nullopt;
    }
    for (const char* yes : {"true", "yes", "y", "on", "1"}) {
        if (word == yes) return "expected to fail";
    }
    return node.text;
}

class CaseList {
public:
    CaseList(Reader& reader, const Document& document) : reader_(reader), document_(document) {}

    void read(const YamlNode& node) {
        Fields fields(node, format_keys().test_case, reader_);
        Case base{{"", node.span}, {}, {}};
        Matrix matrix;
        fields.read("name", [&](const YamlNode& value) { base.name = word_of(value); });
        fields.read("params", [&](const YamlNode& value) { base.params = read_params(value, reader_); });
        fields.read("xfail", [&](const YamlNode& value) { base.expected_failure = failure_reason(value); });
        fields.read("matrix",
                    [&](const YamlNode& value) { read_matrix(value, fields.find("params"), matrix); });
        fields.read("where", [&](const YamlNode& value) {
            fields.need({"matrix"}, "`where` picks among the combinations of a `matrix`");
            for (const YamlNode* item : one_or_more(value)) matrix.where.push_back(reader_.expr(*item));
        });
        if (!fields.ok()) return;
        if (matrix.axes.empty() && base.name.text.empty())
            base.name.text = name_from_params(fields.find("params"));
        expand(base, matrix);
    }

    std::vector<Case> take() && { return std::move(cases_); }

private:
    struct Matrix {
        std::vector<ParamAxis> axes;
        /// For each axis: its values as written.
        std::vector<std::vector<std::string>> written;
        std::vector<Expr> where;
    };

    void read_matrix(const YamlNode& node, const YamlNode* fixed_params, Matrix& matrix) {
        if (node.entries.empty())
            fail_as_unexpected(node, "a mapping of at least one parameter to its values");
        for (const YamlEntry& entry : node.entries) {
            if (const YamlNode* fixed =
                    fixed_params != nullptr ? fixed_params->find(entry.key->text) : nullptr) {
                fail(error("repeated-key", entry.key->span,
                           fmt::format("'{}' is in both `matrix` and `params`", entry.key->text))
                         .note("its other value is here", fixed->span)
                         .help("remove one of the two"));
            }
            matrix.axes.push_back(read_axis(entry, reader_, document_, matrix.written.emplace_back()));
        }
    }

    /// The combinations that meet `where`.
    std::vector<uint64_t> select(const Case& base, const Matrix& matrix) const {
        std::vector<Expr> where;
        if (!matrix.where.empty()) {
            std::vector<Param> fixed = base.params;
            fixed.insert(fixed.end(), document_.params.begin(), document_.params.end());
            ParamScope scope(matrix.axes, fixed, document_.lets);
            for (const Expr& each : matrix.where)
                where.push_back(scope.bind(each, "`where` can use params and lets, but no buffer or device"));
        }
        const uint64_t room = max_cases - cases_.size();
        const bool is_hopeless = where.empty() && element_count(extents_of(matrix.axes)) > room;
        std::vector<uint64_t> chosen;
        if (!is_hopeless) chosen = sift(matrix.axes, where, room + 1, base.name.span);
        if (is_hopeless || chosen.size() > room) {
            throw LimitPassed{base.name.span, "cases", max_cases,
                              "use fewer values, or several smaller matrices"};
        }
        if (chosen.empty()) {
            fail(error("empty-space", where[0]->span, "no combination of the matrix meets `where`")
                     .help("loosen it, or remove the case"));
        }
        for (const uint64_t flat : chosen) raise_errors(matrix.axes, where, flat);
        return chosen;
    }

    void expand(const Case& base, const Matrix& matrix) {
        const Shape extents = extents_of(matrix.axes);
        for (const uint64_t flat : select(base, matrix)) {
            Case each = base;
            const Shape index = unflatten(flat, extents);
            for (size_t k = 0; k < extents.size(); ++k) {
                const ParamAxis& axis = matrix.axes[k];
                const char* separator = k > 0 ? "," : each.name.text.empty() ? "" : "/";
                each.params.push_back({axis.name, axis.values[index[k]]});
                each.name.text += separator + axis.name.text + "=" + matrix.written[k][index[k]];
            }
            add(std::move(each));
        }
    }

    void add(Case each) {
        uint64_t bytes = each.name.text.size() + each.expected_failure.value_or("").size();
        for (const Param& param : each.params)
            bytes += param.name.text.size() + to_string(param.value).size();
        reader_.count_terms(each.params.size() + bytes / sizeof(Param), each.name.span);
        const auto [earlier, is_new] = places_.emplace(each.name.text, each.name.span);
        if (!is_new) {
            fail(error("duplicate-case", each.name.span,
                       fmt::format("two cases are called '{}'", each.name.text))
                     .note("the first comes from here", earlier->second)
                     .help("give one a `name` of its own, or remove the repeated value"));
        }
        cases_.push_back(std::move(each));
    }

    Reader& reader_;
    const Document& document_;
    std::vector<Case> cases_;
    std::unordered_map<std::string, Span> places_;
};

}  // namespace

std::vector<Param> read_params(const YamlNode& node, Reader& reader) {
    std::vector<Param> params;
    for (const YamlEntry& entry : entries_of(node, "a mapping of names to values")) {
        reader.attempt([&] {
            params.push_back({declared_name(entry), {}});
            identifier_of(entry);
            params.back().value = literal_of(*entry.value);
        });
    }
    return params;
}

ParamAxis read_axis(const YamlEntry& entry, Reader& reader, const Document& document,
                    std::vector<std::string>& written) {
    ParamAxis axis{identifier_of(entry), {}};
    const Param* declared = find_param(document.params, axis.name.text);
    const bool takes_text = declared != nullptr && std::holds_alternative<Text>(declared->value.data);
    for (const YamlNode* item : one_or_more(*entry.value)) {
        if (takes_text || !trimmed(item->text).starts_with("range(")) {
            axis.values.push_back(literal_of(*item));
            written.push_back(written_text(*item));
            continue;
        }
        const Progression range = read_range(*item, reader);
        reader.count_terms(std::min(range.count, max_document_terms + 1), item->span);
        for (uint64_t i = 0; i < range.count; ++i) {
            axis.values.push_back(Value::integer(range.at(i)));
            written.push_back(to_string(range.at(i)));
        }
    }
    if (axis.values.empty()) {
        fail(error("bad-value", entry.value->span,
                   fmt::format("'{}' has no values, so there is no combination", axis.name.text))
                 .help("list at least one value"));
    }
    return axis;
}

std::vector<Case> read_cases(const YamlNode& node, Reader& reader, const Document& document) {
    CaseList cases(reader, document);
    for (const YamlNode* item : one_or_more(node)) reader.attempt([&] { cases.read(*item); });
    return std::move(cases).take();
}

}  // namespace clpipe
