#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "commands/commands.hpp"
#include "engine/findings.hpp"
#include "frontend/reflect.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/validation.hpp"

namespace clpipe {
namespace {

/// A profile or a live device.
struct Target {
    DeviceIdentity device;
    std::function<Job(const Loaded&, const Request&)> check;
    /// The names under a file's `devices` stand for live devices of their own.
    bool is_live = false;
};

/// A null one stands for the defaults.
std::vector<const Case*> cases_to_check(const Document& document, const ValidateSettings& settings) {
    if (const Case* chosen = chosen_case(settings.request, document)) return {chosen};
    std::vector<const Case*> cases;
    if (settings.with_defaults || document.cases.empty()) cases.push_back(nullptr);
    for (const Case& each : document.cases) cases.push_back(&each);
    return cases;
}

void judge_cases(const Loaded& loaded, const Target& target, const ValidateSettings& settings,
                 Verdict& verdict) {
    Findings findings(Findings::Variant::parameter_case);
    const bool heeds_xfail = settings.request.case_name.empty() && !loaded.diagnostics.has_errors();
    Request request = settings.request;
    for (const Case* chosen : cases_to_check(*loaded.document, settings)) {
        request.case_name = chosen != nullptr ? chosen->name.text : "";
        const Job job = target.check(loaded, request);
        ++verdict.cases;
        if (target.is_live) verdict.device = devices_text(job.pipeline, job.device->profile());
        if (heeds_xfail && chosen != nullptr && chosen->expected_failure &&
            job.status() == ExitStatus::invalid) {
            ++verdict.expected_failures;
            continue;
        }
        findings.add(chosen != nullptr ? chosen->name.text : "(defaults)", job.diagnostics);
        if (job.status() == ExitStatus::skipped && verdict.skipped_cases++ == 0)
            verdict.unmet = job.unmet->text;
    }
    verdict.diagnostics = findings.folded();
}

Verdict judge_file(const Path& file, const Loaded& loaded, const Target& target,
                   const ValidateSettings& settings) {
    Verdict verdict{file.string(), target.device.name};
    verdict.diagnostics = loaded.diagnostics;
    if (loaded.document) verdict.diagnostics.attempt([&] { judge_cases(loaded, target, settings, verdict); });
    if (verdict.diagnostics.has_errors()) {
        verdict.status = verdict.diagnostics.status();
    } else if (settings.strict && verdict.diagnostics.warning_count() > 0) {
        verdict.status = ExitStatus::invalid;
    } else if (verdict.skipped_cases == verdict.cases) {
        verdict.status = ExitStatus::skipped;
    }
    return verdict;
}

ExitStatus overall_status(const std::vector<Verdict>& verdicts) {
    std::optional<ExitStatus> worst;
    for (const Verdict& verdict : verdicts) {
        if (verdict.status == ExitStatus::skipped) continue;
        worst = std::max(worst.value_or(ExitStatus::ok), verdict.status);
    }
    return worst.value_or(ExitStatus::skipped);
}

ExitStatus judge_files(const std::vector<Path>& files, const std::vector<Loaded>& loaded,
                       const std::vector<Target>& targets, const ValidateSettings& settings, Watch& watch) {
    std::vector<const Document*> documents;
    for (const Loaded& each : loaded) {
        if (each.document) documents.push_back(&*each.document);
    }
    if (documents.size() == loaded.size()) require_declared_devices(settings.request, documents);
    Json devices = Json::array();
    for (const Target& target : targets) devices.push_back(device_json(target.device));
    watch.set("devices", std::move(devices));
    std::vector<Verdict> verdicts;
    Json results = Json::array();
    for (size_t i = 0; i < files.size(); ++i) {
        watch.doing("checking " + files[i].string());
        Findings findings(Findings::Variant::device);
        for (const Target& target : targets) {
            verdicts.push_back(judge_file(files[i], loaded[i], target, settings));
            findings.add(target.device.name, verdicts.back().diagnostics);
            results.push_back(verdict_json(verdicts.back()));
        }
        watch.diagnose(findings.folded());
        if (targets.size() == 1) watch.print(verdict_line(verdicts.back()));
    }
    if (targets.size() > 1) watch.print(portability_table(verdicts, targets.size()));
    watch.set("results", std::move(results));
    return overall_status(verdicts);
}

std::vector<Loaded> load_all(const std::vector<Path>& files) {
    std::vector<Loaded> loaded(files.size());
    std::ranges::transform(files, loaded.begin(), [](const Path& file) { return load(file); });
    return loaded;
}

ExitStatus validate_on_profiles(const std::vector<Path>& files, const ValidateSettings& settings,
                                Watch& watch) {
    const std::future<void> libclang = std::async(std::launch::async, preload_libclang);
    std::vector<Target> targets;
    for (const ProfileSet& set : requested_profile_sets(settings.request)) {
        targets.push_back({set.named.empty() ? identity_of(*set.rest) : DeviceIdentity{set.name()},
                           [set](const Loaded& loaded, const Request& request) {
                               return check_offline(loaded, request, set);
                           }});
    }
    return judge_files(files, load_all(files), targets, settings, watch);
}

ExitStatus validate_on_device(const std::vector<Path>& files, const ValidateSettings& settings,
                              Watch& watch) {
    Engine& engine = watch.start_engine(settings.request);
    const std::vector<Loaded> loaded = load_all(files);
    Diagnostics found;
    for (const Loaded& each : loaded) found.merge(each.diagnostics);
    const Device* device =
        engine.open(found, files.size() == 1 && loaded[0].document ? &*loaded[0].document : nullptr);
    if (device == nullptr) return watch.conclude(found);
    const Target target{
        identity_of(device->profile()),
        [&](const Loaded& file, const Request& request) { return engine.prepare(file, request); }, true};
    return judge_files(files, loaded, {target}, settings, watch);
}

}  // namespace

ExitStatus validate_files(const std::vector<Path>& files, ValidateSettings settings, Report& report) {
    settings.request.has_other_files = true;
    const auto validate = settings.request.profiles.empty() ? validate_on_device : validate_on_profiles;
    return supervise(report, settings.request,
                     [&](const Request& /*sent*/, Watch& watch) { return validate(files, settings, watch); });
}

}  // namespace clpipe
