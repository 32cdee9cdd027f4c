#include "commands/bench/variant.hpp"

#include <algorithm>
#include <cmath>

#include "report/json.hpp"

namespace clpipe {
namespace {

double median_of(std::vector<double>& values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Json timing_json(const Timing& time) {
    return {{"median_seconds", time.median}, {"spread_seconds", time.spread}};
}

Timing timing_from_json(const Json& json) {
    return {json.at("median_seconds").get<double>(), json.at("spread_seconds").get<double>()};
}

Span span_from_json(const Json& place, const SourcePtr& source) {
    if (!source || place.is_null()) return {};
    return {source, source->offset_of(place.at("line"), place.at("column")), place.at("length")};
}

}  // namespace

Timing summarise(std::vector<double> samples) {
    const double median = median_of(samples);
    for (double& sample : samples) sample = std::abs(sample - median);
    return {median, median_of(samples)};
}

std::string Variant::title() const {
    return name.empty() ? "the pipeline" : "case '" + name + "'";
}

Json variant_json(const Variant& variant) {
    Json json{
        {"name", variant.name}, {"parameters", variant.params}, {"status", status_name(variant.status)}};
    if (!variant.timed()) {
        json["reason"] = variant.reason;
        return json;
    }
    json["checked"] = variant.checked;
    json["total"] = timing_json(variant.total);
    json["steps"] = Json::array();
    for (const StepTiming& step : variant.steps) {
        json["steps"].push_back({{"name", step.name},
                                 {"location", place_json(step.span)},
                                 {"commands", step.commands},
                                 {"time", timing_json(step.time)}});
    }
    return json;
}

Variant variant_from_json(const Json& json, const SourcePtr& source) {
    Variant variant{.name = json.at("name"), .params = json.at("parameters")};
    variant.checked = json.at("checked");
    variant.total = timing_from_json(json.at("total"));
    for (const Json& step : json.at("steps")) {
        variant.steps.push_back({step.at("name"), span_from_json(step.at("location"), source),
                                 step.at("commands"), timing_from_json(step.at("time"))});
    }
    return variant;
}

}  // namespace clpipe
