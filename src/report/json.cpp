#include "report/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace clpipe {
namespace {

Json remark_json(const Remark& remark) {
    return {{"kind", remark.kind == Remark::Kind::help ? "help" : "note"},
            {"message", remark.message},
            {"location", place_json(remark.span)}};
}

Json diagnostic_json(const Diagnostic& diagnostic) {
    Json remarks = Json::array();
    for (const Remark& remark : diagnostic.remarks) remarks.push_back(remark_json(remark));
    return {{"severity", diagnostic.severity == Severity::error ? "error" : "warning"},
            {"code", diagnostic.code.name()},
            {"message", diagnostic.message},
            {"location", place_json(diagnostic.span)},
            {"remarks", std::move(remarks)}};
}

}  // namespace

std::string status_name(ExitStatus status) {
    switch (status) {
        case ExitStatus::ok: return "ok";
        case ExitStatus::wrong_result: return "wrong-result";
        case ExitStatus::invalid: return "invalid";
        case ExitStatus::broken: return "broken";
        case ExitStatus::no_device: return "no-device";
        case ExitStatus::skipped: return "skipped";
    }
    return {};
}

Json place_json(const Span& span) {
    if (!span) return nullptr;
    return {{"file", span.file->name()},
            {"line", span.line()},
            {"column", span.column()},
            {"length", span.length}};
}

Json diagnostics_json(const Diagnostics& diagnostics) {
    Json list = Json::array();
    for (const Diagnostic& each : diagnostics.all()) list.push_back(diagnostic_json(each));
    return list;
}

Json device_json(const DeviceIdentity& device) {
    return {{"name", device.name},       {"type", device.type},         {"vendor", device.vendor},
            {"version", device.version}, {"platform", device.platform}, {"driver", device.driver}};
}

Json value_json(const Value& value) {
    if (const auto* truth = std::get_if<bool>(&value.data)) return *truth;
    if (const auto* text = std::get_if<Text>(&value.data)) return text->text;
    if (const auto* integer = std::get_if<Int>(&value.data)) {
        return *integer < 0 ? Json(static_cast<int64_t>(*integer)) : Json(static_cast<uint64_t>(*integer));
    }
    const auto* real = std::get_if<double>(&value.data);
    return real != nullptr && std::isfinite(*real) ? Json(*real) : Json(to_string(value));
}

Value value_from_json(const Json& json) {
    if (json.is_boolean()) return Value::boolean(json);
    if (json.is_string()) return Value::text(json);
    if (json.is_number_float()) return Value::real(json);
    if (!json.is_number_integer()) return {};
    return Value::integer(json.is_number_unsigned() ? Int{json.get<uint64_t>()} : Int{json.get<int64_t>()});
}

Json params_json(const std::vector<Param>& params) {
    Json values = Json::object();
    for (const Param& param : params) values[param.name.text] = value_json(param.value);
    return values;
}

}  // namespace clpipe
