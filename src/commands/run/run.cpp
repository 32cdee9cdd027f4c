#include <nlohmann/json.hpp>
#include <utility>

#include "commands/commands.hpp"
#include "commands/run/goldens.hpp"
#include "isolate/pool.hpp"
#include "report/json.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

/// Shows each part of an outcome as soon as it is there, and only once.
class RunDisplay {
public:
    explicit RunDisplay(Report& report) : report_(report) {}

    void show(const Outcome& outcome) {
        if (outcome.device && !std::exchange(has_device_, true)) {
            report_.inform(devices_notice(outcome));
            report_.set("device", device_json(*outcome.device));
        }
        // The parser's findings wait for those of the later stages, to come in the order of their lines.
        if (!outcome.params && outcome.status == ExitStatus::ok) return;
        report_.diagnose(shown_.take_news(outcome.diagnostics));
    }

private:
    Report& report_;
    bool has_device_ = false;
    Diagnostics shown_;
};

void update_goldens(const Path& file, Outcome& outcome, RunDisplay& display, Report& report) {
    StagedGoldens goldens;
    goldens.add(0, file.string(), outcome);
    const bool passed = outcome.status == ExitStatus::ok;
    const auto changes =
        goldens.commit([&](size_t /*owner*/, const Diagnostic& problem) { outcome.add_failure(problem); });
    display.show(outcome);
    report.inform(passed ? changes_text(changes) : "no golden changed, because the run did not pass\n");
    report.set("goldens", changes_json(changes));
}

}  // namespace

ExitStatus run_file(const RunSettings& settings, Report& report) {
    Request request = settings.request;
    request.timeline = !settings.trace.empty();
    request.mode.timed = settings.timings || request.timeline;
    report.set("file", request.file.string());
    report.set("case", request.case_name.empty() ? Json() : Json(request.case_name));

    RunDisplay display(report);
    Pool pool(report, {.reached = [&](const Outcome& so_far) { display.show(so_far); }});
    Outcome outcome = pool.run(request);
    report.set_all(outcome_json(outcome));
    if (settings.timings && !outcome.times.empty()) {
        report.print(timings_table(outcome));
        report.set("timings", timings_json(outcome));
    }
    if (outcome.record && request.timeline &&
        !outcome.diagnostics.attempt([&] { write_trace(settings.trace, outcome); })) {
        outcome.status = outcome.diagnostics.status();
    }
    display.show(outcome);
    if (outcome.status == ExitStatus::skipped) report.inform(skip_notice(*outcome.unmet, outcome.unmet_on));
    if (!outcome.record) return outcome.status;
    if (request.mode.update_golden) update_goldens(request.file, outcome, display, report);
    report.inform(closing_text(outcome));
    return outcome.status;
}

}  // namespace clpipe
