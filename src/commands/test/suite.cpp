#include "commands/test/suite.hpp"

#include <fmt/format.h>

#include <chrono>
#include <set>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/run/goldens.hpp"
#include "commands/test/runner.hpp"
#include "commands/test/select.hpp"
#include "commands/test/summary.hpp"
#include "isolate/interrupt.hpp"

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

ExitStatus list_cases(const std::vector<TestCase>& cases, Report& report) {
    Json entries = Json::array();
    Diagnostics problems;
    for (const TestCase& test : cases) {
        report.print(printable_line(test.id()) + "\n");
        entries.push_back(case_json(test));
        if (test.is_malformed()) problems.merge(test.loaded->diagnostics);
    }
    report.set("cases", std::move(entries));
    report.diagnose(problems);
    return problems.status();
}

class SuiteRun {
public:
    SuiteRun(const std::vector<TestCase>& cases, const SuiteSettings& settings, Report& report)
        : cases_(cases), settings_(settings), report_(report), results_(cases.size()) {
        for (size_t i = 0; i < cases.size(); ++i) results_[i].test = &cases[i];
    }

    ExitStatus run() {
        const InterruptScope interruptible;
        const auto start = std::chrono::steady_clock::now();
        // Opened now, so that a bad path is refused before the suite takes its time.
        std::optional<AtomicFile> junit;
        if (!settings_.junit.empty()) junit.emplace(settings_.junit, Span());
        RunSettings running = settings_.run;
        std::optional<StagingFolder> staging;
        if (running.options.update_golden) running.options.staging = staging.emplace().path();
        run_cases(cases_, running, settings_.jobs, report_,
                  [&](size_t index, CaseResult result) { return take(index, std::move(result)); });
        const bool interrupted = interrupting_signal() != 0;
        if (settings_.run.options.update_golden && !interrupted) update_goldens();
        summarise(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        if (junit) {
            junit->append(suite_junit(results_, device_));
            junit->commit();
        }
        return interrupted ? report_.refuse(interruption()) : suite_status(results_);
    }

private:
    /// False when no further case should start.
    bool take(size_t index, CaseResult result) {
        goldens_.add(index, result.test->id(), result.status, result.goldens);
        decide_outcome(result, settings_.no_skip);
        if (device_.is_null() && result.fields.contains("device")) {
            device_ = result.fields["device"];
            report_.inform("device: " + printable_line(device_["name"].get<std::string>()) + "\n");
        }
        show(result);
        const bool failed = result.outcome == Outcome::failed;
        // What keeps the first sound file from reaching the device would stop every other case too.
        const bool hopeless = device_.is_null() && !result.test->is_malformed();
        results_[index] = std::move(result);
        return !failed || !(settings_.fail_fast || hopeless);
    }

    void show(const CaseResult& result) {
        report_.print(case_line(result));
        if (result.outcome == Outcome::expected_failure) return;
        const bool failed = result.outcome == Outcome::failed;
        if (failed) report_.print(captured_text(result));
        Diagnostics shown;
        for (Diagnostic each : result.diagnostics.all()) {
            if (!is_news(each)) continue;
            if (const Case* chosen = result.test->chosen) each.note("in case '" + chosen->name.text + "'");
            shown.add(each);
        }
        if (failed && !shown.has_errors())
            report_.print("      as above: " + printable_line(result.reason()) + "\n");
        report_.diagnose(shown);
    }

    /// Keeps one mistake in a file from being shown again for each of its cases. Wrong results differ
    /// in their notes, so each is shown.
    bool is_news(const Diagnostic& diagnostic) {
        const bool is_warning = diagnostic.severity == Severity::warning;
        if (!is_warning && diagnostic.status != ExitStatus::invalid) return true;
        const std::string place = diagnostic.span ? diagnostic.span.where() : "";
        return shown_
            .insert(std::string(diagnostic.code.name()) + place + (is_warning ? "" : diagnostic.message))
            .second;
    }

    void update_goldens() {
        Diagnostics problems;
        const auto changes = goldens_.commit([&](size_t index, const Diagnostic& problem) {
            problems.add(problem);
            results_[index].add_failure(problem);
        });
        report_.diagnose(problems);
        report_.print(changes_text(changes));
        report_.set("goldens", changes_json(changes));
    }

    void summarise(double seconds) {
        report_.print(summary_text(results_, seconds));
        if (!report_.wants_json()) return;
        Json entries = Json::array();
        for (const CaseResult& result : results_) entries.push_back(result_json(result));
        report_.set("device", device_);
        report_.set("seconds", seconds);
        report_.set("summary", summary_json(results_));
        report_.set("cases", std::move(entries));
    }

    const std::vector<TestCase>& cases_;
    const SuiteSettings& settings_;
    Report& report_;
    std::vector<CaseResult> results_;
    StagedGoldens goldens_;
    Json device_;
    std::set<std::string> shown_;
};

}  // namespace

ExitStatus run_suite(const SuiteSettings& settings, Report& report) {
    const std::vector<TestCase> cases = chosen_cases(settings, report);
    return settings.list ? list_cases(cases, report) : SuiteRun(cases, settings, report).run();
}

}  // namespace clpipe
