#include "report/run.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

std::string closing_line(const RunRecord& record, ExitStatus status) {
    std::string work = fmt::format("{} launch{} in {}", record.launches, record.launches == 1 ? "" : "es",
                                   duration_text(record.seconds));
    if (record.moved_bytes > 0)
        work += fmt::format(", {} moved between devices", counted(record.moved_bytes, "byte"));
    if (status == ExitStatus::ok) {
        if (record.checks == 0) return fmt::format("done: {}, with no check of the results\n", work);
        return fmt::format("passed: {}, {}\n", counted(record.checks, "check"), work);
    }
    if (record.failed_checks == 0) return "";
    return fmt::format("failed: {} of {}, {}\n", record.failed_checks, counted(record.checks, "check"), work);
}

double total_of(const std::vector<StepTime>& times, double StepTime::*part) {
    double total = 0;
    for (const StepTime& time : times) total += time.*part;
    return total;
}

std::vector<std::string> timing_row(const Name& step, const StepTime& time) {
    const bool moves = time.bytes > 0 && time.seconds > 0;
    return {step.text,
            std::to_string(step.span.line()),
            std::to_string(time.commands),
            duration_text(time.seconds),
            duration_text(time.seconds / static_cast<double>(time.commands)),
            moves ? fmt::format("{:.2f}", static_cast<double>(time.bytes) / time.seconds / 1e9) : "",
            time.critical_seconds > 0 ? duration_text(time.critical_seconds) : ""};
}

}  // namespace

std::string device_notice(const DeviceIdentity& device) {
    const std::string which =
        (device.label.empty() ? "" : " " + device.label) + (device.choice.empty() ? "" : "=" + device.choice);
    return printable_line("device" + which + ": " + device.name +
                          (device.platform ? " (" + *device.platform + ")" : "")) +
           "\n";
}

std::string devices_notice(const Outcome& outcome) {
    std::string lines;
    for (const DeviceIdentity& each : outcome.devices) lines += device_notice(each);
    return lines.empty() ? device_notice(*outcome.device) : lines;
}

std::string skip_notice(const Name& unmet, const std::string& device) {
    return printable_line(fmt::format("skipped: {} does not meet the requirement `{}` at {}", device,
                                      unmet.text, unmet.span.where())) +
           "\n";
}

std::string closing_text(const Outcome& outcome) {
    std::vector<std::string> saved;
    for (const Path& path : outcome.record->saved) saved.push_back(path.lexically_normal().string());
    const std::string files = saved.empty() ? "" : "saved " + printable_line(short_listing(saved, 5)) + "\n";
    return files + closing_line(*outcome.record, outcome.status);
}

Json outcome_json(const Outcome& outcome) {
    Json fields = Json::object();
    if (outcome.params)
        fields = {{"parameters", params_json(*outcome.params)}, {"prepare_seconds", outcome.prepare_seconds}};
    for (const DeviceIdentity& each : outcome.devices)
        fields["named_devices"][each.label] = device_json(each);
    if (outcome.record && !outcome.devices.empty()) fields["moved_bytes"] = outcome.record->moved_bytes;
    if (outcome.unmet) fields["unmet_requirement"] = outcome.unmet->text;
    if (const std::optional<RunRecord>& record = outcome.record) {
        fields.update({{"run_seconds", record->seconds},
                       {"launches", record->launches},
                       {"checks", record->checks},
                       {"failed_checks", record->failed_checks},
                       {"saved", record->saved}});
    }
    return fields;
}

std::string changes_text(const std::vector<GoldenChange>& changes) {
    if (changes.empty()) return "no golden changed\n";
    std::string text;
    for (const GoldenChange& change : changes) {
        text += fmt::format("{} golden {}\n", change.is_new ? "created" : "updated",
                            printable_line(change.path.string()));
    }
    return text;
}

Json changes_json(const std::vector<GoldenChange>& changes) {
    Json list = Json::array();
    for (const GoldenChange& change : changes) {
        list.push_back({{"path", change.path.string()}, {"change", change.is_new ? "created" : "updated"}});
    }
    return list;
}

std::string timings_table(const Outcome& outcome) {
    const std::vector<StepTime>& times = outcome.times.back();
    Rows rows{{"step", "line", "commands", "total", "mean", "GB/s", "on critical path"}};
    for (const StepTime& time : times) rows.push_back(timing_row(outcome.steps.at(time.step).name, time));
    return fmt::format("{}The commands add up to {}, and the critical path to {}. The run took {}.\n",
                       table(rows, "lrrrrrr"), duration_text(total_of(times, &StepTime::seconds)),
                       duration_text(total_of(times, &StepTime::critical_seconds)),
                       duration_text(outcome.record->seconds));
}

Json timings_json(const Outcome& outcome) {
    const std::vector<StepTime>& times = outcome.times.back();
    Json steps = Json::array();
    for (const StepTime& time : times) {
        const Name& step = outcome.steps.at(time.step).name;
        steps.push_back({{"name", step.text},
                         {"location", place_json(step.span)},
                         {"commands", time.commands},
                         {"seconds", time.seconds},
                         {"bytes", time.bytes},
                         {"critical_seconds", time.critical_seconds}});
    }
    return {{"critical_path_seconds", total_of(times, &StepTime::critical_seconds)}, {"steps", steps}};
}

}  // namespace clpipe
