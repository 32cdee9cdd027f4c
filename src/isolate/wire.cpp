#include "isolate/wire.hpp"

#include <nlohmann/json.hpp>

#include "report/json.hpp"

namespace clpipe {

/// Sends a struct as the list of its members. The names have to cover them all, so a new member cannot be
/// forgotten.
#define CLPIPE_TRAVELS(Type, ...)                   \
    void to_json(Json& json, const Type& value) {   \
        const auto& [__VA_ARGS__] = value;          \
        json = Json::array({__VA_ARGS__});          \
    }                                               \
    void from_json(const Json& json, Type& value) { \
        auto& [__VA_ARGS__] = value;                \
        read_members(json, __VA_ARGS__);            \
    }

template <typename... Members>
void read_members(const Json& json, Members&... members) {
    size_t index = 0;
    (json.at(index++).get_to(members), ...);
}

void to_json(Json& json, StepId id) {
    json = static_cast<uint32_t>(id);
}

void from_json(const Json& json, StepId& id) {
    id = StepId(json.get<uint32_t>());
}

void to_json(Json& json, const Code& code) {
    json = code.name();
}

void from_json(const Json& json, Code& code) {
    code = Code::named(json.get<std::string>()).value();
}

void to_json(Json& json, const Value& value) {
    json = value_json(value);
}

void from_json(const Json& json, Value& value) {
    value = value_from_json(json);
}

void to_json(Json& json, const Span& span) {
    if (!span) return;
    // No report quotes further than this past the place, and a line may be megabytes long.
    constexpr size_t most_context = 1000;
    const uint32_t start = span.column() - 1;
    const std::string_view line = span.file->line_text(span.line()).substr(0, start + most_context);
    json = {span.file->name(), line, span.line(), start, span.length};
}

void from_json(const Json& json, Span& span) {
    if (json.is_null()) return;
    span = {std::make_shared<SourceFile>(json[0].get<std::string>(), json[1].get<std::string>(),
                                         json[2].get<uint32_t>()),
            json[3].get<uint32_t>(), json[4].get<uint32_t>()};
}

CLPIPE_TRAVELS(Name, text, span)
CLPIPE_TRAVELS(Remark, kind, message, span)
CLPIPE_TRAVELS(Diagnostic, severity, code, message, span, remarks, status)

void to_json(Json& json, const Diagnostics& diagnostics) {
    json = Json::array({diagnostics.all(), diagnostics.unchecked()});
}

void from_json(const Json& json, Diagnostics& diagnostics) {
    for (const Json& each : json[0]) diagnostics.add(each.get<Diagnostic>());
    for (const Json& each : json[1]) diagnostics.not_checked(each.get<std::string>());
}

CLPIPE_TRAVELS(BuildOptions, use_cache, specialize, never_specialize)
CLPIPE_TRAVELS(RunMode, out, staging, serial, poison, guard, check_nan, update_golden, timed, discard_output,
               update_command, kept)
CLPIPE_TRAVELS(Repeats, warm_up, timed)
CLPIPE_TRAVELS(Param, name, setting)
CLPIPE_TRAVELS(Trial, timed, best_seconds, is_final)
CLPIPE_TRAVELS(Winner, pipeline, device, problem, configuration)
CLPIPE_TRAVELS(Request, file, case_name, assignments, params, winners, bound_files, allow, device,
               named_devices, only_daemon, profiles, has_other_files, build, timeout, mode, sanitize,
               stop_after, dump, timeline, repeats, trial, surveys)

CLPIPE_TRAVELS(DeviceIdentity, name, type, vendor, version, platform, driver, label, choice, daemon)
CLPIPE_TRAVELS(GoldenUpdate, path, staged, span, differs)
CLPIPE_TRAVELS(TimedCommand, step, serial, queue, start, end, bytes, follows, position, device, transfer,
               reason)
CLPIPE_TRAVELS(HostPhase, name, start, end)
CLPIPE_TRAVELS(RunRecord, launches, checks, failed_checks, has_checked_data, seconds, moved_bytes, saved,
               inputs, goldens, commands, phases)
CLPIPE_TRAVELS(StepTime, step, commands, seconds, bytes, critical_seconds)
CLPIPE_TRAVELS(TimedStep, name, is_work)
CLPIPE_TRAVELS(Outcome, status, diagnostics, device, devices, params, prepare_seconds, unmet, unmet_on,
               record, times, steps, sources, profile)

}  // namespace clpipe
