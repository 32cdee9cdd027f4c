#include "commands/run/run.hpp"

#include <fmt/format.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/run/goldens.hpp"
#include "commands/shared/live_device.hpp"
#include "isolate/supervise.hpp"
#include "report/json.hpp"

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

RunOptions options_for(const Job& job, const RunSettings& settings) {
    RunOptions options = settings.options;
    if (!settings.stop_after.empty())
        options.stop_after = step_to_stop_after(job.pipeline, settings.stop_after);
    for (const std::string& name : settings.dump) options.dump.push_back(slot_to_dump(job.pipeline, name));
    for (const auto& tool : settings.tools) tool->before_run(job, options);
    return options;
}

void diagnose_before_run(const Job& job, Report& report) {
    Diagnostics found;
    for (const Diagnostic& each : job.diagnostics.all()) {
        // The run is about to give the error that such a warning predicts.
        const bool predicts = each.severity == Severity::warning && each.status == ExitStatus::wrong_result;
        if (!predicts || job.status() != ExitStatus::ok) found.add(each);
    }
    // What the dry run left open is checked as the run goes, so a reader need not hear of it.
    if (report.wants_json()) {
        for (const std::string& each : job.diagnostics.unchecked()) found.not_checked(each);
    }
    report.diagnose(found);
}

void set_record_fields(const RunRecord& record, Report& report) {
    Json saved = Json::array();
    for (const Path& path : record.saved) saved.push_back(path.string());
    report.set("run_seconds", record.seconds);
    report.set("launches", record.launches);
    report.set("checks", record.checks);
    report.set("failed_checks", record.failed_checks);
    report.set("saved", std::move(saved));
}

std::string saved_text(const std::vector<Path>& saved) {
    std::vector<std::string> names;
    names.reserve(saved.size());
    for (const Path& path : saved) names.push_back(path.lexically_normal().string());
    return names.empty() ? "" : "saved " + printable_line(short_listing(std::move(names), 5)) + "\n";
}

std::string closing_line(const RunResult& result) {
    const RunRecord& record = *result.record;
    const std::string work = fmt::format("{} launch{} in {}", record.launches,
                                         record.launches == 1 ? "" : "es", duration_text(record.seconds));
    if (result.status == ExitStatus::ok) {
        if (record.checks == 0) return fmt::format("done: {}, with no check of the results\n", work);
        return fmt::format("passed: {}, {}\n", counted(record.checks, "check"), work);
    }
    if (record.failed_checks == 0) return "";
    return fmt::format("failed: {} of {}, {}\n", record.failed_checks, counted(record.checks, "check"), work);
}

ExitStatus update_goldens(const Path& file, const RunResult& result, Report& report) {
    StagedGoldens goldens;
    goldens.add(0, file.string(), result.status, result.record->goldens);
    Diagnostics problems;
    const auto changes = goldens.commit([&](size_t, const Diagnostic& problem) { problems.add(problem); });
    report.diagnose(problems);
    report.inform(result.status == ExitStatus::ok ? changes_text(changes)
                                                  : "no golden changed, because the run did not pass\n");
    report.set("goldens", changes_json(changes));
    return std::max(result.status, problems.status());
}

ExitStatus run_in_worker(const Path& file, RunSettings& settings, Watch& watch) {
    for (const auto& tool : settings.tools) tool->before_driver(settings.request);
    const LiveDevice live(settings.request.device);
    const Loaded loaded = load(file);
    if (!loaded.document) {
        watch.diagnose(loaded.diagnostics);
        return ExitStatus::invalid;
    }
    const ResolveOptions resolving = resolve_options(settings.request, *loaded.document);
    Device& device = live.get(watch, loaded.diagnostics);
    watch.inform(device_notice(device.profile()));
    RunResult result = run_case(loaded, resolving, device, settings, watch);
    if (result.status == ExitStatus::skipped) watch.inform(result.skip_notice);
    if (!result.record) return result.status;
    if (settings.options.update_golden) result.status = update_goldens(file, result, watch);
    watch.inform(saved_text(result.record->saved) + closing_line(result));
    return result.status;
}

}  // namespace

RunResult run_case(const Loaded& loaded, const ResolveOptions& resolving, Device& device,
                   const RunSettings& settings, Watch& watch) {
    watch.set("device", device_json(device.profile()));
    const auto start = std::chrono::steady_clock::now();
    const Job job = prepare(loaded, device, resolving, settings.request, watch);
    watch.set("parameters", params_json(job.pipeline.params));
    watch.set("prepare_seconds",
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    diagnose_before_run(job, watch);
    if (job.status() == ExitStatus::skipped) {
        watch.set("unmet_requirement", job.unmet->text);
        return {ExitStatus::skipped, std::nullopt, skip_notice(job, device.profile())};
    }
    if (job.status() != ExitStatus::ok) return {job.status()};

    Diagnostics found;
    RunRecord record = execute(job, device, options_for(job, settings), settings.request, watch, found);
    for (const auto& tool : settings.tools) tool->after_run(job, record, found, watch);
    watch.diagnose(found);
    set_record_fields(record, watch);
    return {found.status(), std::move(record)};
}

ExitStatus run_file(const Path& file, RunSettings settings, Report& report) {
    std::optional<StagingFolder> staging;
    if (settings.options.update_golden) settings.options.staging = staging.emplace().path();
    const Request& request = settings.request;
    report.set("file", file.string());
    report.set("case", request.case_name.empty() ? Json() : Json(request.case_name));
    return supervise(report, request.timeout,
                     [&](Watch& watch) { return run_in_worker(file, settings, watch); });
}

}  // namespace clpipe
