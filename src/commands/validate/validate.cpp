#include "commands/validate/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/shared/job.hpp"
#include "commands/shared/live_device.hpp"
#include "commands/validate/findings.hpp"
#include "frontend/reflect.hpp"
#include "isolate/supervise.hpp"
#include "report/console.hpp"
#include "report/json.hpp"
#include "report/portability.hpp"
#include "report/verdict.hpp"

namespace clpipe {
namespace {

/// A profile or a live device.
struct Target {
    std::string name;
    std::function<Job(const Loaded&, const ResolveOptions&)> prepare;
};

/// A null one stands for the defaults.
std::vector<const Case*> cases_to_check(const Document& document, const ValidateSettings& settings) {
    if (const Case* chosen = resolve_options(settings.request, document).chosen_case) return {chosen};
    std::vector<const Case*> cases;
    if (settings.with_defaults || document.cases.empty()) cases.push_back(nullptr);
    for (const Case& each : document.cases) cases.push_back(&each);
    return cases;
}

bool is_expected_failure(const Case* chosen, const Job& job, const ValidateSettings& settings) {
    return chosen != nullptr && chosen->expected_failure && job.status() == ExitStatus::invalid &&
           settings.request.case_name.empty();
}

void judge_cases(const Loaded& loaded, const Target& target, const ValidateSettings& settings,
                 Verdict& verdict) {
    Findings findings(Findings::Variant::parameter_case);
    const Request& request = settings.request;
    for (const Case* chosen : cases_to_check(*loaded.document, settings)) {
        const Job job = target.prepare(loaded, {chosen, request.assignments, request.allow});
        ++verdict.cases;
        if (!loaded.diagnostics.has_errors() && is_expected_failure(chosen, job, settings)) {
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
    Verdict verdict{file.string(), target.name};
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

std::string verdict_line(const Verdict& verdict) {
    std::vector<std::string> details;
    if (verdict.cases > 1) details.push_back(counted(verdict.cases, "case"));
    if (verdict.skipped_cases > 0 && verdict.status != ExitStatus::skipped) {
        details.push_back(fmt::format("{} skipped", verdict.skipped_cases));
    }
    if (verdict.skipped_cases > 0) details.push_back(fmt::format("requires `{}`", verdict.unmet));
    if (verdict.expected_failures > 0) {
        details.push_back(fmt::format("{} invalid as `xfail` expects", verdict.expected_failures));
    }
    if (const std::string found = tally(verdict.diagnostics); !found.empty()) details.push_back(found);
    if (verdict.status == ExitStatus::invalid && !verdict.diagnostics.has_errors()) {
        details.emplace_back("which --strict refuses");
    }
    const std::string word = verdict.status == ExitStatus::ok ? "valid" : status_name(verdict.status);
    const std::string line = fmt::format("{}: {} on {}", verdict.file, word, verdict.device);
    return printable_line(details.empty() ? line : fmt::format("{} ({})", line, fmt::join(details, ", "))) +
           "\n";
}

Json verdict_json(const Verdict& verdict) {
    return {{"file", verdict.file},
            {"device", verdict.device},
            {"status", status_name(verdict.status)},
            {"cases", verdict.cases},
            {"skipped_cases", verdict.skipped_cases},
            {"expected_failures", verdict.expected_failures},
            {"unmet_requirement", verdict.skipped_cases > 0 ? Json(verdict.unmet) : Json()},
            {"diagnostics", diagnostics_json(verdict.diagnostics)},
            {"not_checked", verdict.diagnostics.unchecked()}};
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
    std::vector<Verdict> verdicts;
    Json results = Json::array();
    for (size_t i = 0; i < files.size(); ++i) {
        watch.doing("checking " + files[i].string());
        Findings findings(Findings::Variant::device);
        for (const Target& target : targets) {
            verdicts.push_back(judge_file(files[i], loaded[i], target, settings));
            findings.add(target.name, verdicts.back().diagnostics);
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
    std::transform(files.begin(), files.end(), loaded.begin(), [](const Path& file) { return load(file); });
    return loaded;
}

ExitStatus validate_on_profiles(const std::vector<Path>& files, const ValidateSettings& settings,
                                Watch& watch) {
    std::thread(preload_libclang).detach();
    const std::vector<DeviceProfile> profiles = requested_profiles(settings.request);
    std::vector<Target> targets;
    Json devices = Json::array();
    for (const DeviceProfile& profile : profiles) {
        targets.push_back({profile.name, [&profile](const Loaded& loaded, const ResolveOptions& options) {
                               return prepare(loaded, profile, options);
                           }});
        devices.push_back(device_json(profile));
    }
    watch.set("devices", std::move(devices));
    return judge_files(files, load_all(files), targets, settings, watch);
}

ExitStatus validate_on_device(const std::vector<Path>& files, const ValidateSettings& settings,
                              Watch& watch) {
    const LiveDevice live(settings.request.device);
    const std::vector<Loaded> loaded = load_all(files);
    Diagnostics found;
    for (const Loaded& each : loaded) found.merge(each.diagnostics);
    Device& device = live.get(watch, found);
    watch.set("devices", Json::array({device_json(device.profile())}));
    const Target target{device.profile().name, [&](const Loaded& each, const ResolveOptions& options) {
                            return prepare(each, device, options, settings.request, watch);
                        }};
    return judge_files(files, loaded, {target}, settings, watch);
}

}  // namespace

ExitStatus validate_files(const std::vector<Path>& files, const ValidateSettings& settings, Report& report) {
    const auto validate = settings.request.profiles.empty() ? validate_on_device : validate_on_profiles;
    return supervise(report, settings.request.timeout,
                     [&](Watch& watch) { return validate(files, settings, watch); });
}

}  // namespace clpipe
