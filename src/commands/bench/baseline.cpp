#include "commands/bench/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

constexpr int baseline_version = 1;
constexpr uint64_t max_baseline_bytes = uint64_t{64} << 20;

void compare_step(const Variant& variant, const StepTiming& step, const Timing& before, double margin,
                  Diagnostics& diagnostics) {
    const double slower = step.time.median - before.median;
    const double noise = noise_between(before, step.time, step.commands);
    if (slower <= margin * before.median || slower <= noise) return;
    diagnostics.add(error("slower-than-baseline", step.span,
                          fmt::format("'{}'{} takes {}, but the baseline has {}", step.name,
                                      variant.name.empty() ? "" : " in " + variant.title(),
                                      duration_text(step.time.median), duration_text(before.median)))
                        .note(fmt::format("that is {} more; the margin is {:g}% and the noise {}",
                                          duration_text(slower), 100 * margin, duration_text(noise)))
                        .help("if this is intended, record the times again with `--save-baseline`")
                        .exits(ExitStatus::wrong_result));
}

}  // namespace

Baseline::Baseline(Path path) : path_(std::move(path)) {
    const std::string text = read_file(path_, {}, max_baseline_bytes);
    try {
        const Json json = Json::parse(text);
        if (const int version = json.at("clpipe_baseline"); version > baseline_version) {
            refuse(
                fmt::format("has version {}, but this clpipe reads version {}", version, baseline_version));
        }
        device_ = json.at("device").at("name");
        for (const Json& variant : json.at("cases")) {
            Entry& entry = entries_.emplace_back();
            entry.name = variant.at("name");
            entry.params.update(variant.at("parameters"));
            for (const Json& step : variant.at("steps")) {
                entry.steps[step.at("name")] = {step.at("time").at("median_seconds"),
                                                step.at("time").at("spread_seconds")};
            }
        }
    } catch (const Json::exception&) {
        refuse("is damaged, or was not written by `clpipe bench --save-baseline`");
    }
}

void Baseline::refuse(const std::string& why) const {
    fail(error("bad-baseline", {}, fmt::format("the baseline '{}' {}", path_.string(), why))
             .help(fmt::format("record a new one with `--save-baseline {}`", path_.string())));
}

bool Baseline::compare(Variant& variant, double margin, Diagnostics& diagnostics) const {
    const Json params = variant_json(variant).at("parameters");
    auto before = std::ranges::find(entries_, variant.name, &Entry::name);
    // A case that has only another name is still the same measurement.
    if (before == entries_.end() && !params.empty())
        before = std::ranges::find(entries_, params, &Entry::params);
    if (before == entries_.end()) return false;
    if (!variant.timed()) {
        diagnostics.merge(variant.outcome.diagnostics);
        diagnostics.add(error("baseline-case-lost", {},
                              fmt::format("{} is in the baseline, but is now left out", variant.title()))
                            .note(variant.reason())
                            .help("repair it, or record the times again with `--save-baseline`")
                            .exits(ExitStatus::wrong_result));
        return true;
    }
    for (const auto& param : params.items()) {
        // A parameter that only one side has is a change to the file, which a baseline is there to judge.
        const Json earlier = before->params.value(param.key(), param.value());
        if (earlier == param.value()) continue;
        refuse(fmt::format("timed {} with {}={}, but it is now {}", variant.title(), param.key(),
                           earlier.dump(), param.value().dump()));
    }
    bool compared = false;
    for (StepTiming& step : variant.steps) {
        if (!before->steps.contains(step.name)) continue;
        step.before = before->steps.at(step.name);
        compare_step(variant, step, *step.before, margin, diagnostics);
        compared = true;
    }
    return compared;
}

void Baseline::compare(std::vector<Variant>& variants, const std::string& device, double margin,
                       Diagnostics& diagnostics) const {
    if (device_ != device) refuse(fmt::format("is from {}, but this is {}", device_, device));
    bool compared = false;
    for (Variant& variant : variants) compared |= compare(variant, margin, diagnostics);
    if (!compared) refuse("has none of the steps that were timed");
}

void save_baseline(const Path& path, const DeviceIdentity& device, const std::vector<Variant>& variants) {
    Json json{
        {"clpipe_baseline", baseline_version}, {"device", device_json(device)}, {"cases", Json::array()}};
    for (const Variant& variant : variants) {
        if (variant.timed()) json["cases"].push_back(variant_json(variant));
    }
    write_file(path, json_text(json));
}

}  // namespace clpipe
