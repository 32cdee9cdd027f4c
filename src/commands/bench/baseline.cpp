#include "commands/bench/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/json.hpp"
#include "report/timings.hpp"

namespace clpipe {
namespace {

constexpr int baseline_version = 1;
constexpr uint64_t max_baseline_bytes = uint64_t{64} << 20;

[[noreturn]] void refuse_baseline(const Path& path, const std::string& why) {
    fail(error("bad-baseline", {}, fmt::format("the baseline '{}' {}", path.string(), why))
             .help(fmt::format("record a new one with `--save-baseline {}`", path.string())));
}

/// Devices time a command to about a microsecond, however steady the figures look.
double noise_between(const Timing& before, const StepTiming& now) {
    constexpr double spreads = 3;
    constexpr double resolution = 1e-6;
    return std::max(spreads * std::hypot(before.spread, now.time.spread),
                    resolution * static_cast<double>(now.commands));
}

void compare_step(const Variant& variant, const StepTiming& step, const Timing& before, double margin,
                  Diagnostics& diagnostics) {
    const double slower = step.time.median - before.median;
    const double noise = noise_between(before, step);
    if (slower <= margin * before.median || slower <= noise) return;
    diagnostics.add(error("slower-than-baseline", step.span,
                          fmt::format("'{}'{} takes {}, but the baseline has {}", step.name,
                                      variant.name.empty() ? "" : " in " + variant.title(),
                                      precise_duration(step.time.median), precise_duration(before.median)))
                        .note(fmt::format("that is {} more; the margin is {:g}% and the noise {}",
                                          precise_duration(slower), 100 * margin, precise_duration(noise)))
                        .help("if this is intended, record the times again with `--save-baseline`")
                        .exits(ExitStatus::wrong_result));
}

/// A parameter that only one side has is a change to the file, which is what a baseline is there to judge.
void check_same_params(const Baseline& baseline, const Variant& before, const Variant& now) {
    for (const auto& param : now.params.items()) {
        const Json earlier = before.params.value(param.key(), param.value());
        if (earlier == param.value()) continue;
        refuse_baseline(baseline.path, fmt::format("timed {} with {}={}, but it is now {}", now.title(),
                                                   param.key(), earlier.dump(), param.value().dump()));
    }
}

/// False when the baseline has none of its steps.
bool compare_variant(const Baseline& baseline, const Variant& variant, double margin,
                     Diagnostics& diagnostics) {
    const Variant* before = baseline.find(variant);
    if (before != nullptr && !variant.timed()) {
        diagnostics.merge(variant.diagnostics);
        diagnostics.add(error("baseline-case-lost", {},
                              fmt::format("{} is in the baseline, but is now left out", variant.title()))
                            .note(variant.reason)
                            .help("repair it, or record the times again with `--save-baseline`")
                            .exits(ExitStatus::wrong_result));
        return true;
    }
    if (before != nullptr) check_same_params(baseline, *before, variant);
    bool compared = false;
    for (const StepTiming& step : variant.steps) {
        const Timing* earlier = baseline.find(variant, step);
        if (earlier == nullptr) continue;
        compare_step(variant, step, *earlier, margin, diagnostics);
        compared = true;
    }
    return compared;
}

}  // namespace

const Variant* Baseline::find(const Variant& variant) const {
    const auto found = std::find_if(variants.begin(), variants.end(),
                                    [&](const Variant& one) { return one.name == variant.name; });
    return found == variants.end() ? nullptr : &*found;
}

const Timing* Baseline::find(const Variant& variant, const StepTiming& step) const {
    const Variant* before = find(variant);
    if (before == nullptr) return nullptr;
    const auto found = std::find_if(before->steps.begin(), before->steps.end(),
                                    [&](const StepTiming& one) { return one.name == step.name; });
    return found == before->steps.end() ? nullptr : &found->time;
}

Baseline load_baseline(const Path& path) {
    const std::string text = read_file(path, {}, max_baseline_bytes);
    try {
        const Json json = Json::parse(text);
        if (const int version = json.at("clpipe_baseline"); version > baseline_version) {
            refuse_baseline(path, fmt::format("has version {}, but this clpipe reads version {}", version,
                                              baseline_version));
        }
        Baseline baseline{path, json.at("device").at("name"), {}};
        for (const Json& variant : json.at("cases"))
            baseline.variants.push_back(variant_from_json(variant, {}));
        return baseline;
    } catch (const Json::exception&) {
        refuse_baseline(path, "is damaged, or was not written by `clpipe bench --save-baseline`");
    }
}

void save_baseline(const Path& path, const Json& device, const std::vector<Variant>& variants) {
    Json json{{"clpipe_baseline", baseline_version}, {"device", device}, {"cases", Json::array()}};
    for (const Variant& variant : variants) {
        if (variant.timed()) json["cases"].push_back(variant_json(variant));
    }
    write_file(path, json_text(json));
}

void compare_with_baseline(const Baseline& baseline, const std::string& device,
                           const std::vector<Variant>& variants, double margin, Diagnostics& diagnostics) {
    if (baseline.device != device) {
        refuse_baseline(baseline.path, fmt::format("is from {}, but this is {}", baseline.device, device));
    }
    bool compared = false;
    for (const Variant& variant : variants)
        compared |= compare_variant(baseline, variant, margin, diagnostics);
    if (!compared) refuse_baseline(baseline.path, "has none of the steps that were timed");
}

}  // namespace clpipe
