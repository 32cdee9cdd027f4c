#include "commands/diff/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/diff/comparer.hpp"
#include "commands/shared/live_device.hpp"
#include "isolate/supervise.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

/// One of the two runs. Each has a context of its own, even on the same device.
struct Side {
    Device& device;
    Job job;
};

Request second_request(const DiffSettings& settings) {
    Request request = settings.request;
    if (!settings.against_device.empty()) request.device = settings.against_device;
    if (!settings.against_case.empty()) request.case_name = settings.against_case;
    request.assignments.insert(request.assignments.end(), settings.against_assignments.begin(),
                               settings.against_assignments.end());
    return request;
}

Side prepare_side(const Loaded& loaded, const Request& request, Watch& watch) {
    const ResolveOptions resolving = resolve_options(request, *loaded.document);
    Device& device = LiveDevice(request.device).get(watch, loaded.diagnostics);
    return {device, prepare(loaded, device, resolving, request, watch)};
}

/// What sets `side` apart: "on NVIDIA H100 with tile=8". Empty when nothing does.
std::string distinction(const Side& side, const Side& other) {
    std::vector<std::string> words;
    if (side.device.profile().name != other.device.profile().name)
        words.push_back("on " + side.device.profile().name);
    std::vector<std::string> values;
    const std::vector<Param>& params = side.job.pipeline.params;
    for (size_t i = 0; i < params.size(); ++i) {
        const std::string value = to_string(params[i].value);
        if (value != to_string(other.job.pipeline.params[i].value))
            values.push_back(params[i].name.text + "=" + value);
    }
    if (!values.empty()) words.push_back("with " + listing(values));
    return fmt::format("{}", fmt::join(words, " "));
}

DiffRules rules_for(const Side& first, const Side& second, const DiffSettings& settings) {
    std::vector<std::string> names;
    for (const Resource& resource : first.job.pipeline.resources) names.push_back(resource.name.text);
    for (const std::string& name : settings.ignored) {
        if (std::find(names.begin(), names.end(), name) != names.end()) continue;
        fail(error("bad-option", {}, fmt::format("--ignore: there is no buffer or image named '{}'", name))
                 .suggest(name, names));
    }
    DiffRules rules{settings.tolerance, settings.ignored, distinction(first, second),
                    distinction(second, first)};
    if (rules.first.empty()) {
        rules.first = "in the first run";
        rules.second = "in the second run";
    }
    return rules;
}

/// A failed `expect` does not end a run, and says nothing about how the two compare.
void keep_what_ended_the_run(const Diagnostics& found, const std::string& run, Diagnostics& kept) {
    for (Diagnostic diagnostic : found.all()) {
        const bool is_from_expect = diagnostic.code == "mismatch" || diagnostic.code == "missing-golden";
        if (is_from_expect) continue;
        kept.add(diagnostic.code.name().starts_with("diff-") ? diagnostic
                                                             : diagnostic.note("this happened " + run));
    }
}

Json side_json(const Side& side) {
    return {{"device", device_json(side.device.profile())},
            {"parameters", params_json(side.job.pipeline.params)}};
}

ExitStatus compare_sides(const Side& first, const Side& second, const DiffSettings& settings, Watch& watch) {
    const DiffRules rules = rules_for(first, second, settings);
    watch.inform(printable_line(fmt::format("comparing the data {} and {}", rules.first, rules.second)) +
                 "\n");
    // Poison makes the bytes that nothing writes equal on both sides.
    RunOptions options{.poison = true, .discard_output = true};
    Follower follower(second.job, second.device, options);
    Comparer comparer(first.job.pipeline, follower, rules);
    options.observers = {&comparer};
    Diagnostics found;
    execute(first.job, first.device, options, settings.request, watch, found);

    Diagnostics shown;
    keep_what_ended_the_run(found, rules.first, shown);
    if (!shown.has_errors()) shown.attempt([&] { comparer.finish(); });
    keep_what_ended_the_run(follower.diagnostics(), rules.second, shown);
    watch.diagnose(shown);
    watch.set("commands_compared", comparer.commands_compared());
    watch.set("difference", comparer.step().empty()
                                ? Json()
                                : Json{{"step", comparer.step()}, {"pass", comparer.position()}});
    if (!shown.has_errors()) {
        watch.print(
            fmt::format("no difference after any of {}\n", counted(comparer.commands_compared(), "command")));
    }
    return shown.status();
}

ExitStatus diff_in_worker(const Path& file, const DiffSettings& settings, Watch& watch) {
    const Loaded loaded = load(file);
    if (!loaded.document) {
        watch.diagnose(loaded.diagnostics);
        return ExitStatus::invalid;
    }
    const Side first = prepare_side(loaded, settings.request, watch);
    const Side second = prepare_side(loaded, second_request(settings), watch);
    watch.set("runs", Json::array({side_json(first), side_json(second)}));
    Diagnostics found;
    for (const Side* side : {&first, &second}) {
        for (const Diagnostic& each : side->job.diagnostics.all()) found.add(each);
    }
    watch.diagnose(found);
    if (found.has_errors()) return found.status();
    for (const Side* side : {&first, &second}) {
        if (!side->job.unmet) continue;
        watch.inform(skip_notice(side->job, side->device.profile()));
        return ExitStatus::skipped;
    }
    return compare_sides(first, second, settings, watch);
}

}  // namespace

ExitStatus diff_file(const Path& file, const DiffSettings& settings, Report& report) {
    report.set("file", file.string());
    if (settings.against_device.empty() && settings.against_case.empty() &&
        settings.against_assignments.empty()) {
        fail(error("bad-option", {}, "diff needs to know how the second run differs from the first")
                 .help("give --against-device DEVICE, --against-set NAME=VALUE or --against-case NAME"));
    }
    return supervise(report, settings.request.timeout,
                     [&](Watch& watch) { return diff_in_worker(file, settings, watch); });
}

}  // namespace clpipe
