#include "commands/bench/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/shared/live_device.hpp"
#include "isolate/supervise.hpp"
#include "report/json.hpp"
#include "report/timings.hpp"

namespace clpipe {
namespace {

/// The pipeline's own work, as opposed to preparing its inputs and checking its results.
bool is_timed(const Step& step) {
    return !step.is_init &&
           (std::holds_alternative<RunStep>(step.action) || std::holds_alternative<FillDecl>(step.action) ||
            std::holds_alternative<CopyDecl>(step.action));
}

class Samples {
public:
    explicit Samples(const Pipeline& pipeline) : pipeline_(pipeline) {}

    void add(const RunRecord& record) {
        double total = 0;
        for (const StepTime& time : step_times(record)) {
            if (!is_timed(pipeline_.steps[time.step])) continue;
            steps_[time.step].seconds.push_back(time.seconds);
            steps_[time.step].commands = time.commands;
            total += time.seconds;
        }
        totals_.push_back(total);
    }

    Variant summary() const {
        Variant variant{.params = params_json(pipeline_.params), .checked = pipeline_.checks_results()};
        variant.total = summarise(totals_);
        std::map<std::string, unsigned> uses;
        for (const auto& [id, taken] : steps_) {
            const Step& step = pipeline_.steps[id];
            const unsigned use = ++uses[step.label];
            variant.steps.push_back({use == 1 ? step.label : fmt::format("{} #{}", step.label, use),
                                     step.span, taken.commands, summarise(taken.seconds)});
        }
        return variant;
    }

private:
    struct OfStep {
        std::vector<double> seconds;
        uint64_t commands = 0;
    };

    const Pipeline& pipeline_;
    std::map<StepId, OfStep> steps_;
    std::vector<double> totals_;
};

ExitStatus time_job(const Job& job, Device& device, const Request& request, Repeats repeats, Watch& watch) {
    // Without poison, a variant that skips a write could pass on what an earlier run left in memory.
    const RunOptions options{.poison = true, .profile = true, .discard_output = true};
    Samples samples(job.pipeline);
    for (unsigned run = 0; run < repeats.warm_up + repeats.timed; ++run) {
        Diagnostics diagnostics;
        const RunRecord record = execute(job, device, options, request, watch, diagnostics);
        if (diagnostics.has_errors()) {
            watch.diagnose(diagnostics);
            return diagnostics.status();
        }
        if (run >= repeats.warm_up) samples.add(record);
    }
    const Variant variant = samples.summary();
    if (variant.steps.empty()) {
        fail(error("nothing-to-time", {}, "no `run`, `fill` or `copy` step gave the device any work")
                 .help("`clpipe run --timings` also times `init`, `save` and `expect`"));
    }
    watch.set("variant", variant_json(variant));
    return ExitStatus::ok;
}

ExitStatus time_case(const Loaded& loaded, const Request& request, Repeats repeats, Watch& watch) {
    Device& device = LiveDevice(request.device).get(watch);
    watch.set("device", device_json(device.profile()));
    const Job job = prepare(loaded, device, resolve_options(request, *loaded.document), request, watch);
    watch.diagnose(job.diagnostics);
    watch.set("parameters", params_json(job.pipeline.params));
    if (job.unmet) watch.set("unmet", job.unmet->text);
    return job.status() == ExitStatus::ok ? time_job(job, device, request, repeats, watch) : job.status();
}

/// Keeps what a worker says, since only the whole ranking tells how much of it to show.
class VariantReport : public Report {
public:
    explicit VariantReport(Report& outer) : outer_(outer) {}

    void diagnose(const Diagnostics& found) override { diagnostics.merge(found); }
    void print(std::string_view /*text*/) override {}
    void output(std::string_view /*text*/) override {}
    void inform(std::string_view /*text*/) override {}
    void progress(std::string_view line) override { outer_.progress(line); }
    void set(const std::string& field, Json value) override { fields[field] = std::move(value); }
    bool wants_json() const override { return true; }

    Diagnostics diagnostics;
    Json fields = Json::object();

private:
    Report& outer_;
};

std::string reason_left_out(const VariantReport& heard) {
    const std::vector<Diagnostic>& all = heard.diagnostics.all();
    const auto first = std::find_if(all.begin(), all.end(),
                                    [](const Diagnostic& one) { return one.severity == Severity::error; });
    if (first == all.end()) return "it requires " + heard.fields.value("unmet", std::string());
    return fmt::format("{} [{}]", first->message, first->code.name());
}

}  // namespace

Variant measure_variant(const Loaded& loaded, const Request& request, Repeats repeats, Json& device,
                        Report& report) {
    VariantReport heard(report);
    const ExitStatus status = supervise(
        heard, request.timeout, [&](Watch& watch) { return time_case(loaded, request, repeats, watch); });
    device = heard.fields.value("device", device);
    Variant variant = status == ExitStatus::ok
                          ? variant_from_json(heard.fields.at("variant"), loaded.document->source)
                          : Variant{.params = heard.fields.value("parameters", Json::object()),
                                    .status = status,
                                    .reason = reason_left_out(heard)};
    variant.name = request.case_name;
    variant.diagnostics = heard.diagnostics;
    return variant;
}

}  // namespace clpipe
