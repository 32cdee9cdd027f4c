#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "commands/commands.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/plan.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

Json plan_document(const Plan& plan) {
    Json document{{"report_version", report_version},
                  {"file", plan.pipeline.path.string()},
                  {"device", device_json(identity_of(plan.device))},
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
    if (job.status() == ExitStatus::skipped) report.inform(skip_notice(*job.unmet, job.unmet_on));
    if (job.status() != ExitStatus::ok) return job.status();
    Plan plan = make_plan(job.pipeline, device, job.dry.windows);
    const std::vector<NamedDevice>& several = job.pipeline.devices;
    // The first device's word on a split step comes last, and stands.
    for (auto index = static_cast<uint32_t>(std::max<size_t>(several.size(), 1)); index-- > 0;) {
        const BuiltPipeline& built =
            index == 0 || job.built.others.empty() ? job.built : job.built.others[index - 1];
        add_specialization(
            plan, built.specialization
                      ? *built.specialization
                      : wanted_variants(job.pipeline, several.empty() ? device : several[index].profile,
                                        job.build_options, index));
    }
    if (report.wants_json()) {
        report.set_all(plan_document(plan));
    } else {
        report.print(plan_as(plan, format));
    }
    return ExitStatus::ok;
}

ProfileSet only_profiles(const Request& request) {
    const std::vector<ProfileSet> profiles = requested_profile_sets(request);
    if (profiles.size() == 1) return profiles.front();
    fail(error("bad-option", {},
               fmt::format("a plan is for one device, but --profile names {}", profiles.size()))
             .help("name one profile, or compare them with `clpipe validate`"));
}

ExitStatus plan_in_worker(const Request& request, PlanFormat format, Watch& watch) {
    Loaded loaded = load(request.file);
    if (!loaded.document) return watch.conclude(loaded.diagnostics);
    chosen_case(request, *loaded.document);
    if (!request.profiles.empty()) {
        const ProfileSet profiles = only_profiles(request);
        const Job job = check_offline(loaded, request, profiles);
        const std::vector<DeviceDecl>& declared = loaded.document->devices;
        return show_plan(job, profiles.profile_for(declared.empty() ? nullptr : declared.data()), format,
                         watch);
    }
    Engine& engine = watch.start_engine(request);
    const Device* device = engine.open(loaded.diagnostics, &*loaded.document);
    if (device == nullptr) return watch.conclude(loaded.diagnostics);
    return show_plan(engine.prepare(loaded, request), device->profile(), format, watch);
}

}  // namespace

ExitStatus plan_file(const Request& request, PlanFormat format, Report& report) {
    return supervise(report, request,
                     [&](const Request& sent, Watch& watch) { return plan_in_worker(sent, format, watch); });
}

}  // namespace clpipe
