#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "commands/diff/comparer.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

/// One of the two runs. Each has a context of its own, even on the same device.
struct Side {
    Engine& engine;
    Device& device;
    Job job;
};

Request second_request(Request request, const DiffSettings& settings) {
    if (name_in_choice(settings.against_device)) {
        request.named_devices.push_back(settings.against_device);
    } else if (!settings.against_device.empty()) {
        request.device = settings.against_device;
        request.named_devices.clear();
    }
    if (!settings.against_case.empty()) request.case_name = settings.against_case;
    if (settings.against_specialized) {
        request.build.specialize = true;
        request.build.never_specialize = false;
    }
    request.assignments.insert(request.assignments.end(), settings.against_assignments.begin(),
                               settings.against_assignments.end());
    return request;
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
    const bool is_specialized = side.job.built.specialization != nullptr;
    if (is_specialized != (other.job.built.specialization != nullptr))
        words.emplace_back(is_specialized ? "with specialised kernels" : "with plain kernels");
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
Diagnostics what_ended(const std::string& run, Diagnostics found, const Comparer& comparer) {
    found.revise([&](Diagnostic& each) {
        if (!comparer.difference() || each.code != comparer.difference()->code)
            each.note("this happened " + run);
        return each.code != "mismatch" && each.code != "missing-golden";
    });
    return found;
}

Json side_json(const Side& side) {
    return {{"device", device_json(identity_of(side.device.profile()))},
            {"parameters", params_json(side.job.pipeline.params)}};
}

ExitStatus compare_sides(const Side& first, const Side& second, const Request& request,
                         const DiffRules& rules, Watch& watch) {
    watch.inform(printable_line(fmt::format("comparing the data {} and {}", rules.first, rules.second)) +
                 "\n");
    Follower follower(second.job, second.device, request.mode);
    Comparer comparer(first.job.pipeline, follower, rules);
    RunOptions options{request.mode};
    options.observers = {&comparer};
    Diagnostics found;
    first.engine.execute(first.job, request, options, found);

    Diagnostics shown = what_ended(rules.first, found, comparer);
    if (!shown.has_errors()) shown.attempt([&] { comparer.finish(); });
    shown.merge(what_ended(rules.second, follower.diagnostics(), comparer));
    watch.diagnose(shown);
    watch.set("commands_compared", comparer.commands_compared());
    const auto& difference = comparer.difference();
    watch.set("difference",
              difference ? Json{{"step", difference->step}, {"pass", difference->position}} : Json());
    if (!shown.has_errors())
        watch.print(
            fmt::format("no difference after any of {}\n", counted(comparer.commands_compared(), "command")));
    return shown.status();
}

ExitStatus diff_in_worker(const Request& request, const DiffSettings& settings, Watch& watch) {
    Loaded loaded = load(request.file);
    if (!loaded.document) return watch.conclude(loaded.diagnostics);
    std::vector<Side> sides;
    for (const Request& each : {request, second_request(request, settings)}) {
        chosen_case(each, *loaded.document);
        Engine& engine = watch.start_engine(each);
        Device* device = engine.open(loaded.diagnostics, &*loaded.document);
        if (device == nullptr) return watch.conclude(loaded.diagnostics);
        sides.push_back({engine, *device, engine.prepare_run(loaded, each)});
    }
    watch.set("runs", Json::array({side_json(sides[0]), side_json(sides[1])}));
    Diagnostics found;
    for (Side& side : sides) {
        side.job.diagnostics.drop_what_the_run_checks();
        found.merge(side.job.diagnostics);
    }
    if (watch.conclude(found) != ExitStatus::ok) return found.status();
    for (const Side& side : sides) {
        if (!side.job.unmet) continue;
        watch.inform(skip_notice(*side.job.unmet, side.job.unmet_on));
        return ExitStatus::skipped;
    }
    return compare_sides(sides[0], sides[1], request, rules_for(sides[0], sides[1], settings), watch);
}

}  // namespace

ExitStatus diff_file(const DiffSettings& settings, Report& report) {
    report.set("file", settings.request.file.string());
    if (settings.against_device.empty() && settings.against_case.empty() &&
        settings.against_assignments.empty() && !settings.against_specialized) {
        fail(error("bad-option", {}, "diff needs to know how the second run differs from the first")
                 .help("give --against-device DEVICE, --against-set NAME=VALUE, --against-case NAME or "
                       "--against-specialized"));
    }
    Request request = settings.request;
    // Poison makes the bytes that nothing writes equal on both sides.
    request.mode = {.poison = true, .discard_output = true};
    request.build.never_specialize |= settings.against_specialized;
    return supervise(report, request, [&](const Request& sent, Watch& watch) {
        return diff_in_worker(sent, settings, watch);
    });
}

}  // namespace clpipe
