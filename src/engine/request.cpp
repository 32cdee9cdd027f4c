#include "engine/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace clpipe {
namespace {

StepId step_to_stop_after(const Pipeline& pipeline, const std::string& id) {
    std::vector<std::string> ids;
    for (const Step& step : pipeline.steps) {
        if (!step.has_id) continue;
        if (step.label == id) return step.id;
        ids.push_back(step.label);
    }
    Diagnostic unknown = error("bad-option", {}, fmt::format("--stop-after: no step has the id '{}'", id));
    fail(ids.empty() ? unknown.help(fmt::format("add `id: {}` to the step", id)) : unknown.suggest(id, ids));
}

Slot slot_to_dump(const Pipeline& pipeline, const std::string& name) {
    std::vector<std::string> names;
    for (const Resource& resource : pipeline.resources) {
        if (resource.name.text == name) return Slot(names.size());
        names.push_back(resource.name.text);
    }
    fail(error("bad-option", {}, fmt::format("--dump: there is no buffer or image named '{}'", name))
             .suggest(name, names));
}

bool assigns(const std::string& assignment, const std::string& name) {
    return trimmed(split(assignment, '=')[0]) == name;
}

}  // namespace

void configure(Request& request, const Param& value, const Document& document) {
    if (value.name.text != specialize_axis || find_param(document.params, specialize_axis) != nullptr)
        return request.params.push_back(value);
    request.build.specialize = to_boolean(value.value, {});
    request.build.never_specialize = !request.build.specialize;
}

bool sets_param(const Request& request, const Document& document, const std::string& name) {
    const Case* chosen = chosen_case(request, document);
    return (chosen != nullptr && find_param(chosen->params, name) != nullptr) ||
           std::ranges::any_of(request.assignments,
                               [&](const std::string& each) { return assigns(each, name); });
}

const Case* chosen_case(const Request& request, const Document& document) {
    if (request.case_name.empty()) return nullptr;
    for (const Case& each : document.cases) {
        if (each.name.text == request.case_name) return &each;
    }
    Diagnostic unknown =
        error("unknown-case", {},
              fmt::format("'{}' has no case named '{}'", document.path.string(), request.case_name));
    if (document.cases.empty())
        fail(unknown.help("it has no `cases`; give parameters with --set NAME=VALUE"));
    std::vector<std::string> names;
    for (const Case& each : document.cases) names.push_back(each.name.text);
    fail(unknown.suggest(request.case_name, names).help("`clpipe test --list FILE` lists the cases"));
}

std::vector<std::string> overrides_of(const Case& chosen, const Request& request) {
    std::vector<std::string> overrides;
    for (const Param& param : chosen.params) {
        const auto last =
            std::find_if(request.assignments.rbegin(), request.assignments.rend(),
                         [&](const std::string& each) { return assigns(each, param.name.text); });
        if (last != request.assignments.rend()) overrides.push_back(*last);
    }
    return overrides;
}

RunOptions run_options(const Request& request, const Pipeline& pipeline) {
    RunOptions options{request.mode};
    if (!request.stop_after.empty()) options.stop_after = step_to_stop_after(pipeline, request.stop_after);
    for (const std::string& name : request.dump) options.dump.push_back(slot_to_dump(pipeline, name));
    return options;
}

}  // namespace clpipe
