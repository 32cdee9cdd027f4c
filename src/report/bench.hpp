#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/timing.hpp"

namespace clpipe {

/// What a step's commands take together in one run.
struct StepTiming {
    /// Its label, numbered where steps share one. A baseline knows the step by this.
    std::string name;
    Span span;
    uint64_t commands = 0;
    Timing time;
    /// What the baseline has for it.
    std::optional<Timing> before;
};

/// One case of a pipeline, timed or else left out.
struct Variant {
    /// Empty for the defaults.
    std::string name;
    /// Any status but `ok` leaves it out.
    Outcome outcome;
    std::vector<StepTiming> steps;
    Timing total;

    bool timed() const { return outcome.status == ExitStatus::ok; }
    /// Why it is left out.
    std::string reason() const;
    /// For messages: "case 'tile=8'" or "the pipeline".
    std::string title() const { return name.empty() ? "the pipeline" : "case '" + name + "'"; }
};

/// The steps of each variant, their ranking if there are several, and why any were left out.
/// `variants` has the fastest first.
std::string bench_tables(const std::vector<Variant>& variants, bool has_baseline);

/// The form in which both `--json` and a baseline file give a variant.
Json variant_json(const Variant& variant);

}  // namespace clpipe
