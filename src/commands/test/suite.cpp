#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "commands/run/goldens.hpp"
#include "commands/test/dealer.hpp"
#include "commands/test/select.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/suite.hpp"

namespace clpipe {
namespace {

void require_cases(const std::vector<TestCase>& cases, const std::string& problem, const std::string& help) {
    if (cases.empty()) fail(error("no-cases", {}, problem).help(help));
}

std::vector<TestCase> chosen_cases(const SuiteSettings& settings, Report& report) {
    const Shard shard = parse_shard(settings.shard);
    std::vector<TestCase> cases = discover(settings.paths, report);
    const std::string all = counted(cases.size(), "case");
    keep_matching(cases, settings.filters);
    require_cases(cases, fmt::format("--filter {} matches none of {}", quoted_choices(settings.filters), all),
                  "--list shows the ids that a filter is looked for in");
    const size_t matching = cases.size();
    keep_shard(cases, shard);
    require_cases(cases,
                  fmt::format("shard {} is empty, with only {}", settings.shard, counted(matching, "case")),
                  "use no more shards than there are cases");
    return cases;
}

void check_device_choices(const SuiteSettings& settings, const std::vector<TestCase>& cases) {
    std::vector<const Document*> documents;
    for (const TestCase& test : cases) {
        if (test.loaded->document) documents.push_back(&*test.loaded->document);
    }
    if (documents.size() == cases.size()) require_declared_devices(settings.request, documents);
    const std::vector<std::string>& devices = settings.devices;
    for (const std::string& each : devices) {
        if (std::ranges::count(devices, each) > 1)
            fail(error("bad-option", {}, fmt::format("--device {} is given twice", each))
                     .help("--jobs runs several cases on one device at once"));
    }
    if (devices.empty() || settings.spread || !settings.request.mode.update_golden) return;
    fail(error("bad-option", {}, "--update-golden cannot take a golden from each of several devices")
             .help("update on one device, and then test on all"));
}

/// Seconds for a case when neither `--timeout` nor its file gives a limit.
constexpr double default_case_timeout = 120;

using CaseKind = CaseResult::Kind;

CaseResult result_before_running(const TestCase& test, const Request& request) {
    if (test.chosen == nullptr) return {test.file};
    return {test.file, test.chosen->name.text, overrides_of(*test.chosen, request)};
}

ExitStatus list_cases(const std::vector<TestCase>& cases, Report& report) {
    Json entries = Json::array();
    Diagnostics problems;
    for (const TestCase& test : cases) {
        report.print(printable_line(test.id()) + "\n");
        entries.push_back(case_json(result_before_running(test, {})));
        if (test.is_malformed()) problems.merge(test.loaded->diagnostics);
    }
    report.set("cases", std::move(entries));
    return report.conclude(problems);
}

Task task_for(const TestCase& test, Request request) {
    request.file = test.file;
    if (test.chosen != nullptr) request.case_name = test.chosen->name.text;
    request.mode.out /= test.folder;
    request.has_other_files = true;
    request.mode.poison = true;
    request.mode.update_command = "clpipe test --update-golden";
    // A case that is known to be wrong must not write a golden.
    if (test.expects_failure()) request.mode.update_golden = false;
    return {std::move(request), test.loaded, test.id()};
}

Diagnostic unexpected_pass(const Case& chosen) {
    return error("unexpected-pass", chosen.name.span,
                 fmt::format("case '{}' passed, but it is marked `xfail: {}`", chosen.name.text,
                             *chosen.expected_failure))
        .help("if the fault is fixed, remove `xfail`")
        .exits(ExitStatus::wrong_result);
}

Diagnostic refused_skip(const Name& unmet) {
    return error("skip-refused", unmet.span,
                 fmt::format("the case requires `{}`, which this device does not meet, and --no-skip is on",
                             unmet.text))
        .help("pick another --device, or leave the case out with --filter")
        .exits(ExitStatus::wrong_result);
}

void mark_failed(CaseResult& result) {
    const std::string& message = result.outcome.diagnostics.first_error()->message;
    result.kind = CaseKind::failed;
    result.reason = message.substr(0, message.find('\n'));
}

void judge_case(const TestCase& test, bool no_skip, CaseResult& result) {
    Outcome& outcome = result.outcome;
    // A case that never reached a device has not shown its known fault.
    if (outcome.diagnostics.has_errors() && test.expects_failure() && outcome.device &&
        !outcome.has_lost_device()) {
        result.kind = CaseKind::expected_failure;
        result.reason = *test.chosen->expected_failure;
        return;
    }
    if (outcome.status == ExitStatus::ok && test.expects_failure())
        outcome.add_failure(unexpected_pass(*test.chosen));
    if (outcome.status == ExitStatus::skipped && no_skip) outcome.add_failure(refused_skip(*outcome.unmet));
    if (outcome.diagnostics.has_errors()) return mark_failed(result);
    result.kind = outcome.unmet ? CaseKind::skipped : CaseKind::passed;
    result.reason = outcome.unmet ? fmt::format("requires `{}`", outcome.unmet->text) : "";
}

class SuiteRun {
public:
    SuiteRun(const std::vector<TestCase>& cases, const SuiteSettings& settings, Report& report)
        : cases_(cases),
          settings_(settings),
          report_(report),
          choices_(settings.devices.empty() ? std::vector<std::string>(1) : settings.devices),
          runs_on_each_(!settings.spread && choices_.size() > 1),
          dealer_(cases.size(), choices_.size(), settings.spread) {
        for (size_t device = 0; device < (runs_on_each_ ? choices_.size() : 1); ++device) {
            for (const TestCase& test : cases_) {
                results_.push_back(result_before_running(test, settings_.request));
                if (runs_on_each_) results_.back().device = choices_[device];
            }
        }
    }

    ExitStatus run() {
        const double start = host_clock();
        // Opened now, so that a bad path is refused before the suite takes its time.
        std::optional<AtomicFile> junit;
        if (!settings_.junit.empty()) junit.emplace(settings_.junit, Span());
        Pool pool(report_, {.captures = true, .default_timeout = default_case_timeout},
                  settings_.jobs * choices_.size(), choices_.size());
        for (const TestCase& test : cases_) pool.share(test.file, test.loaded);
        pool.run(Pool::Course{std::bind_front(&SuiteRun::deal, this), std::bind_front(&SuiteRun::take, this),
                              [&](const Task& task, const Worker& worker) {
                                  return progress_text(task, worker, finished_, results_.size());
                              }});
        const bool interrupted = interrupting_signal() != 0;
        if (settings_.request.mode.update_golden && !interrupted) update_goldens();
        summarise(host_clock() - start);
        if (junit) {
            junit->append(junit_xml(results_, reached_));
            junit->commit();
        }
        return interrupted ? report_.refuse(interruption()) : status();
    }

private:
    std::optional<Task> deal(size_t device) {
        const std::optional<size_t> index = dealer_.next(device);
        if (!index) return std::nullopt;
        dealt_.emplace_back(*index, device);
        Request request = settings_.request;
        if (choices_.size() > 1) request.device = choices_[device];
        request.only_daemon = finder_.daemon_of(device);
        // A choice need not be a name that a folder can have.
        if (runs_on_each_) request.mode.out /= fmt::format("device-{}", device + 1);
        return task_for(cases_[*index], request);
    }

    /// False when no further case should start.
    bool take(size_t task, Answer answer) {
        if (interrupting_signal() != 0) return false;
        ++finished_;
        const auto [index, device] = dealt_[task];
        const TestCase& test = cases_[index];
        const std::string& choice = choices_[device];
        const std::optional<DeviceIdentity>& identity = answer.outcome.device;
        if (identity && reached_.try_emplace(choice, *identity).second) {
            reached_[choice].label = choice;
            reached_[choice].choice.clear();
            report_.inform(device_notice(reached_[choice]));
        }
        size_t place = index + (runs_on_each_ ? device * cases_.size() : 0);
        // The failure stays on record beside the case's second run.
        if (is_unusable(test, choice, answer.outcome) && dealer_.retire(device, index)) {
            results_.push_back(results_[place]);
            place = results_.size() - 1;
        }
        CaseResult& result = results_[place];
        result.device = choice;
        result.outcome = std::move(answer.outcome);
        result.seconds = answer.seconds;
        result.output = std::move(answer.output);
        result.errors = std::move(answer.errors);
        goldens_.add(place, test.id(), result.outcome);
        judge_case(test, settings_.no_skip, result);
        show(result);
        return result.kind != CaseKind::failed || !settings_.fail_fast;
    }

    /// If the first well-formed file cannot reach the device, no other case will, unless that file has chosen
    /// its own.
    bool is_unusable(const TestCase& test, const std::string& choice, const Outcome& outcome) const {
        if (outcome.has_lost_device()) return true;
        return !reached_.contains(choice) && !test.is_malformed() && test.loaded->document->devices.empty();
    }

    void show(const CaseResult& result) {
        report_.print(case_line(result));
        if (result.kind == CaseKind::expected_failure) return;
        const bool failed = result.kind == CaseKind::failed;
        if (failed) report_.print(captured_text(result));
        Diagnostics shown;
        for (Diagnostic each : result.outcome.diagnostics.all()) {
            if (is_news(each))
                shown.add(result.case_name ? each.note("in case '" + *result.case_name + "'") : each);
        }
        for (const std::string& what : result.outcome.diagnostics.unchecked()) {
            if (shown_.insert(result.file.string() + what).second) shown.not_checked(what);
        }
        if (failed && !shown.has_errors())
            report_.print("      as above: " + printable_line(result.reason) + "\n");
        report_.diagnose(shown);
    }

    /// Keeps one mistake in a file from being shown again for each of its cases. Wrong results differ
    /// in their notes, so each is shown.
    bool is_news(const Diagnostic& diagnostic) {
        if (diagnostic.severity == Severity::warning) return shown_.insert(cause_of(diagnostic)).second;
        return diagnostic.status != ExitStatus::invalid ||
               shown_.insert(cause_of(diagnostic) + diagnostic.message).second;
    }

    void update_goldens() {
        Diagnostics problems;
        const auto changes = goldens_.commit([&](size_t index, const Diagnostic& problem) {
            problems.add(problem);
            results_[index].outcome.add_failure(problem);
            mark_failed(results_[index]);
        });
        report_.diagnose(problems);
        report_.print(changes_text(changes));
        report_.set("goldens", changes_json(changes));
    }

    void summarise(double seconds) {
        if (runs_on_each_) report_.print(devices_table(results_, choices_.size()));
        report_.print(summary_text(results_, seconds));
        if (!report_.wants_json()) return;
        Json entries = Json::array();
        for (const CaseResult& result : results_) entries.push_back(result_json(result));
        const auto identity = [&](const std::string& choice) {
            return reached_.contains(choice) ? device_json(reached_.at(choice)) : Json();
        };
        report_.set("device", identity(choices_.front()));
        Json all;
        for (const std::string& choice : settings_.devices) all[choice] = identity(choice);
        if (!all.is_null()) report_.set("chosen_devices", std::move(all));
        report_.set("seconds", seconds);
        report_.set("summary", summary_json(results_));
        report_.set("cases", std::move(entries));
    }

    /// The highest among the failures; `skipped` if no case ran.
    ExitStatus status() const {
        if (count_of(results_, CaseKind::skipped) == results_.size()) return ExitStatus::skipped;
        ExitStatus worst = ExitStatus::ok;
        for (const CaseResult& each : results_) {
            if (each.kind == CaseKind::failed) worst = std::max(worst, each.outcome.status);
        }
        return worst;
    }

    const std::vector<TestCase>& cases_;
    const SuiteSettings& settings_;
    Report& report_;
    /// Those of `--device`, or a single empty one.
    const std::vector<std::string> choices_;
    const bool runs_on_each_;
    const DeviceFinder finder_{settings_, report_};
    Dealer dealer_;
    /// By task: the case and the device.
    std::vector<std::pair<size_t, size_t>> dealt_;
    size_t finished_ = 0;
    std::vector<CaseResult> results_;
    StagedGoldens goldens_;
    /// By choice.
    std::map<std::string, DeviceIdentity> reached_;
    std::set<std::string> shown_;
};

}  // namespace

ExitStatus run_suite(const SuiteSettings& settings, Report& report) {
    const std::vector<TestCase> cases = chosen_cases(settings, report);
    check_device_choices(settings, cases);
    return settings.list ? list_cases(cases, report) : SuiteRun(cases, settings, report).run();
}

}  // namespace clpipe
