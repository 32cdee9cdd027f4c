#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "commands/bench/baseline.hpp"
#include "commands/commands.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

void summarise_runs(Variant& variant) {
    Outcome& outcome = variant.outcome;
    std::map<StepId, std::vector<double>> samples;
    std::map<StepId, uint64_t> commands;
    for (const std::vector<StepTime>& run : outcome.times) {
        for (const StepTime& time : run) {
            if (!outcome.steps.at(time.step).is_work) continue;
            samples[time.step].push_back(time.seconds);
            commands[time.step] = time.commands;
        }
    }
    if (samples.empty()) {
        return outcome.add_failure(
            error("nothing-to-time", {}, "no `run`, `fill` or `copy` step gave the device any work")
                .help("`clpipe run --timings` also times `init`, `save` and `expect`"));
    }
    variant.total = summarise(work_seconds(outcome));
    std::map<std::string, unsigned> uses;
    for (const auto& [id, seconds] : samples) {
        const Name& step = outcome.steps.at(id).name;
        const unsigned use = ++uses[step.text];
        variant.steps.push_back({use == 1 ? step.text : fmt::format("{} #{}", step.text, use), step.span,
                                 commands[id], summarise(seconds)});
    }
}

/// The case's name, with the values that the command line has put in place of its own.
std::string true_name(const Case& chosen, const Request& request) {
    const std::vector<std::string_view> words = split(chosen.name.text, ',');
    std::vector<std::string> parts(words.begin(), words.end());
    for (const std::string& assignment : overrides_of(chosen, request)) {
        const std::string start = assignment.substr(0, assignment.find('=') + 1);
        const auto old =
            std::ranges::find_if(parts, [&](const std::string& part) { return part.starts_with(start); });
        (old != parts.end() ? *old : parts.emplace_back()) = assignment;
    }
    return fmt::format("{}", fmt::join(parts, ","));
}

/// Each task's title is the name of its variant. Cases that --set has made equal are timed once.
std::vector<Task> cases_to_time(const std::shared_ptr<const Loaded>& loaded, const BenchSettings& settings) {
    Request request = settings.request;
    // Without poison, a variant that skips a write could pass on what an earlier run left in memory.
    request.mode = {.poison = true, .timed = true, .discard_output = true};
    request.repeats = settings.repeats;
    const Case* only = chosen_case(request, *loaded->document);
    std::vector<Task> tasks;
    std::set<std::string> names;
    for (const Case& each : loaded->document->cases) {
        request.case_name = each.name.text;
        const std::string name = true_name(each, request);
        if ((only == nullptr || only == &each) && names.insert(name).second)
            tasks.push_back({request, loaded, name});
    }
    if (tasks.empty()) tasks.push_back({request, loaded});
    return tasks;
}

ExitStatus show_ranking(std::vector<Variant>& variants, const std::optional<Baseline>& baseline,
                        const BenchSettings& settings, Report& report) {
    const DeviceIdentity device = *variants.front().outcome.device;
    std::ranges::stable_sort(variants, [](const Variant& a, const Variant& b) {
        return a.timed() && (!b.timed() || a.total.median < b.total.median);
    });
    const bool any_timed = variants.front().timed();
    Diagnostics diagnostics;
    Json cases = Json::array();
    for (const Variant& variant : variants) {
        // A variant that is left out has only its reason shown, unless all are.
        if (variant.timed() || !any_timed) diagnostics.merge(variant.outcome.diagnostics);
        cases.push_back(variant_json(variant));
    }
    diagnostics.attempt([&] {
        // A baseline stands for all the cases.
        if (!any_timed || interrupting_signal() != 0) return;
        if (baseline) baseline->compare(variants, device.name, settings.margin_percent / 100, diagnostics);
        // A slower run must not become the baseline that the next one passes against.
        if (!settings.save_baseline.empty() && !diagnostics.has_errors())
            save_baseline(settings.save_baseline, device, variants);
    });
    report.inform(devices_notice(variants.front().outcome));
    report.print(bench_tables(variants, baseline && interrupting_signal() == 0));
    report.set("device", device_json(device));
    report.set("cases", std::move(cases));
    report.diagnose(diagnostics);
    return any_timed || diagnostics.has_errors() ? diagnostics.status() : ExitStatus::skipped;
}

}  // namespace

ExitStatus bench_file(const BenchSettings& settings, Report& report) {
    report.set("file", settings.request.file.string());
    const auto loaded = std::make_shared<const Loaded>(load(settings.request.file));
    if (!loaded->document) return report.conclude(loaded->diagnostics);
    std::optional<Baseline> baseline;
    if (!settings.baseline.empty()) baseline.emplace(settings.baseline);

    const std::vector<Task> tasks = cases_to_time(loaded, settings);
    std::map<size_t, Variant> ended;
    std::optional<Diagnostics> no_device;
    Pool pool(report, {.captures = true, .take_turns = true}, settings.jobs.value_or(default_builders()));
    pool.run(tasks, [&](size_t index, Answer answer) {
        if (interrupting_signal() != 0) return false;
        Variant& variant = ended[index] = {tasks[index].title, std::move(answer.outcome)};
        if (variant.timed()) summarise_runs(variant);
        // If one case cannot reach the device, no other will.
        if (!variant.outcome.device) no_device = variant.outcome.diagnostics;
        return !no_device;
    });
    if (no_device) return report.conclude(*no_device);
    std::vector<Variant> variants;
    variants.reserve(ended.size());
    for (auto& each : ended) variants.push_back(std::move(each.second));
    const ExitStatus status =
        variants.empty() ? ExitStatus::ok : show_ranking(variants, baseline, settings, report);
    return interrupting_signal() != 0 ? report.refuse(interruption()) : status;
}

}  // namespace clpipe
