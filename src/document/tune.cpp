#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "document/reader.hpp"

namespace clpipe {
namespace {

void check_is_tunable(const ParamAxis& axis, const Document& document) {
    const Name& name = axis.name;
    if (find_param(document.params, name.text) != nullptr) return;
    if (name.text == specialize_axis) {
        const auto is_boolean = [](const Value& value) { return std::holds_alternative<bool>(value.data); };
        if (std::ranges::all_of(axis.values, is_boolean)) return;
        fail(error("bad-value", name.span, "`specialize` can only be false or true")
                 .help("write [false, true]"));
    }
    std::vector<std::string> names;
    names.reserve(document.params.size());
    for (const Param& param : document.params) names.push_back(param.name.text);
    fail(error("unknown-param", name.span, fmt::format("there is no param '{}' to tune", name.text))
             .suggest(name.text, names)
             .help("declare it under `params`, with a default"));
}

ParamAxis read_tuned_axis(const YamlEntry& entry, Reader& reader, const Document& document) {
    std::vector<std::string> written;
    ParamAxis axis = read_axis(entry, reader, document, written);
    check_is_tunable(axis, document);
    std::set<std::string> seen;
    for (const Value& value : axis.values) {
        if (seen.insert(to_string(value)).second) continue;
        fail(error("bad-value", entry.value->span,
                   fmt::format("'{}' has the value {} twice", axis.name.text, to_string(value)))
                 .help("remove one of the two"));
    }
    return axis;
}

void collect_step_ids(const std::vector<StepDecl>& steps, std::vector<std::string>& ids) {
    for (const StepDecl& step : steps) {
        if (step.id) ids.push_back(step.id->text);
        std::visit(
            [&](const auto& action) {
                if constexpr (requires { action.body; }) collect_step_ids(action.body, ids);
            },
            step.action);
    }
}

std::vector<Name> read_timed_steps(const YamlNode& node, Reader& reader, const Document& document) {
    std::vector<std::string> ids;
    collect_step_ids(document.steps, ids);
    std::vector<Name> timed = reader.words(node);
    for (const Name& id : timed) {
        if (std::ranges::count(ids, id.text) > 0) continue;
        Diagnostic unknown = error("unknown-id", id.span, fmt::format("no step has the id '{}'", id.text));
        fail(ids.empty() ? unknown.help(fmt::format("add `id: {}` to the step", id.text))
                         : unknown.suggest(id.text, ids));
    }
    return timed;
}

}  // namespace

TuneDecl read_tune(const YamlNode& node, Reader& reader, const Document& document) {
    Fields fields(node, format_keys().tune, reader);
    TuneDecl tune{node.span};
    fields.need({"space"}, "give the values to try, as in `space: {tile: [8, 16, 32]}`");
    fields.read("space", [&](const YamlNode& value) {
        if (value.entries.empty()) fail_as_unexpected(value, "a mapping of at least one param to its values");
        tune.span = value.span;
        reader.attempt_all(value.entries, [&](const YamlEntry& entry) {
            tune.space.push_back(read_tuned_axis(entry, reader, document));
        });
    });
    fields.read("time",
                [&](const YamlNode& value) { tune.timed = read_timed_steps(value, reader, document); });
    fields.read("metric", [&](const YamlNode& value) {
        for (const YamlEntry& entry : entries_of(value, "a mapping of names to expressions"))
            tune.metrics.push_back({word_of(*entry.key), reader.expr(*entry.value)});
    });
    return tune;
}

}  // namespace clpipe
