#include "commands/plan/plan.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "commands/shared/job.hpp"
#include "commands/shared/live_device.hpp"
#include "isolate/supervise.hpp"
#include "report/json.hpp"
#include "report/plan.hpp"

namespace clpipe {
namespace {

Json plan_document(const Plan& plan) {
    Json document{{"report_version", report_version},
                  {"file", plan.pipeline.path.string()},
                  {"device", device_json(plan.device)},
                  {"parameters", params_json(plan.pipeline.params)}};
    document.update(plan_json(plan));
    return document;
}

std::string plan_as(const Plan& plan, PlanFormat format) {
    switch (format) {
        case PlanFormat::json: return json_text(plan_document(plan));
        case PlanFormat::dot: return printable(plan_dot(plan));
        case PlanFormat::mermaid: return printable(plan_mermaid(plan));
        case PlanFormat::text: break;
    }
    return printable(plan_text(plan));
}

ExitStatus show_plan(const Job& job, const DeviceProfile& device, PlanFormat format, Report& report) {
    report.diagnose(job.diagnostics);
    if (job.status() == ExitStatus::skipped) report.inform(skip_notice(job, device));
    if (job.status() != ExitStatus::ok) return job.status();
    const Plan plan = make_plan(job.pipeline, device);
    if (report.wants_json()) {
        const Json document = plan_document(plan);
        for (const auto& field : document.items()) report.set(field.key(), field.value());
    } else {
        report.print(plan_as(plan, format));
    }
    return ExitStatus::ok;
}

DeviceProfile only_profile(const Request& request) {
    const std::vector<DeviceProfile> profiles = requested_profiles(request);
    if (profiles.size() == 1) return profiles.front();
    fail(error("bad-option", {},
               fmt::format("a plan is for one device, but --profile names {}", profiles.size()))
             .help("name one profile, or compare them with `clpipe validate`"));
}

ExitStatus plan_in_worker(const Path& file, const Request& request, PlanFormat format, Watch& watch) {
    const Loaded loaded = load(file);
    if (!loaded.document) {
        watch.diagnose(loaded.diagnostics);
        return ExitStatus::invalid;
    }
    const ResolveOptions options = resolve_options(request, *loaded.document);
    if (!request.profiles.empty()) {
        const DeviceProfile profile = only_profile(request);
        return show_plan(prepare(loaded, profile, options), profile, format, watch);
    }
    Device& device = LiveDevice(request.device).get(watch, loaded.diagnostics);
    const Job job = prepare(loaded, device, options, request, watch);
    return show_plan(job, device.profile(), format, watch);
}

}  // namespace

ExitStatus plan_file(const Path& file, const Request& request, PlanFormat format, Report& report) {
    return supervise(report, request.timeout,
                     [&](Watch& watch) { return plan_in_worker(file, request, format, watch); });
}

}  // namespace clpipe
