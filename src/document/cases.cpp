#include <fmt/core.h>

#include <unordered_map>

#include "base/words.hpp"
#include "document/reader.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// One parameter of a matrix, with each of its values as written and as read.
struct MatrixAxis {
    Name name;
    std::vector<std::string> labels;
    std::vector<Value> values;
};

Value literal_of(const YamlNode& node) {
    if (node.is(YamlNode::Kind::list) || node.is(YamlNode::Kind::mapping)) {
        fail(error("bad-value", node.span, "a parameter is one number, boolean or text")
                 .help("put a list or a mapping under `let`; to try several values, use a `matrix` under "
                       "`cases`"));
    }
    return parse_literal(text_of(node, "a number, a boolean or text"), node.span);
}

MatrixAxis read_axis(const YamlEntry& entry, const YamlNode* fixed_params) {
    MatrixAxis axis{identifier_of(entry), {}, {}};
    if (const YamlNode* fixed = fixed_params != nullptr ? fixed_params->find(axis.name.text) : nullptr) {
        fail(error("repeated-key", axis.name.span,
                   fmt::format("'{}' is in both `matrix` and `params`", axis.name.text))
                 .note("its other value is here", fixed->span)
                 .help("remove one of the two"));
    }
    for (const YamlNode* item : one_or_more(*entry.value)) {
        axis.values.push_back(literal_of(*item));
        axis.labels.push_back(fmt::format("{}={}", axis.name.text, written_text(*item)));
    }
    if (axis.values.empty()) {
        fail(error("bad-value", entry.value->span,
                   fmt::format("'{}' has no values, so the matrix has no cases", axis.name.text))
                 .help("list at least one value"));
    }
    return axis;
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
    explicit CaseList(Reader& reader) : reader_(reader) {}

    void read(const YamlNode& node) {
        Fields fields(node, format_keys().test_case, reader_);
        Case base{{"", node.span}, {}, {}};
        std::vector<MatrixAxis> axes;
        fields.read("name", [&](const YamlNode& value) { base.name = word_of(value); });
        fields.read("params", [&](const YamlNode& value) { base.params = read_params(value, reader_); });
        fields.read("xfail", [&](const YamlNode& value) { base.expected_failure = failure_reason(value); });
        fields.read("matrix", [&](const YamlNode& value) {
            if (value.entries.empty())
                fail_as_unexpected(value, "a mapping of at least one parameter to its values");
            for (const YamlEntry& entry : value.entries)
                axes.push_back(read_axis(entry, fields.find("params")));
        });
        if (!fields.ok()) return;
        if (axes.empty() && base.name.text.empty()) base.name.text = name_from_params(fields.find("params"));
        expand(base, axes);
    }

    std::vector<Case> take() && { return std::move(cases_); }

private:
    void expand(const Case& base, const std::vector<MatrixAxis>& axes) {
        Shape extents;
        for (const MatrixAxis& axis : axes) extents.push_back(axis.values.size());
        const uint64_t count = element_count(extents);
        if (saturating_add(cases_.size(), count) > max_cases) {
            throw LimitPassed{base.name.span, "cases", max_cases,
                              "use fewer values, or several smaller matrices"};
        }
        for (uint64_t flat = 0; flat < count; ++flat) {
            Case each = base;
            const Shape index = unflatten(flat, extents);
            for (size_t k = 0; k < axes.size(); ++k) {
                each.params.push_back({axes[k].name, axes[k].values[index[k]]});
                each.name.text += (k > 0                    ? ","
                                   : each.name.text.empty() ? ""
                                                            : "/") +
                                  axes[k].labels[index[k]];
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

std::vector<Case> read_cases(const YamlNode& node, Reader& reader) {
    CaseList cases(reader);
    for (const YamlNode* item : one_or_more(node)) reader.attempt([&] { cases.read(*item); });
    return std::move(cases).take();
}

}  // namespace clpipe
