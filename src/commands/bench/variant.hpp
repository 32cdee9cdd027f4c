#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "report/report.hpp"

namespace clpipe {

/// In seconds. `spread` is the median distance from the median, which one slow run cannot move.
struct Timing {
    double median = 0;
    double spread = 0;
};

/// `samples` is not empty.
Timing summarise(std::vector<double> samples);

/// What a step's commands take together in one run.
struct StepTiming {
    /// Its label, numbered where steps share one. A baseline knows the step by this.
    std::string name;
    Span span;
    uint64_t commands = 0;
    Timing time;
};

/// One case of a pipeline, timed or else left out.
struct Variant {
    /// Empty for the defaults.
    std::string name;
    Json params = Json::object();
    /// Anything but `ok` leaves it out, for `reason`.
    ExitStatus status = ExitStatus::ok;
    std::string reason;
    Diagnostics diagnostics;
    bool checked = false;
    std::vector<StepTiming> steps;
    Timing total;

    bool timed() const { return status == ExitStatus::ok; }
    /// For messages: "case 'tile=8'" or "the pipeline".
    std::string title() const;
};

/// The form in which a worker, `--json` and a baseline file all give a variant, without its diagnostics.
Json variant_json(const Variant& variant);
/// Its spans point into `source`, which may be null. Throws `Json::exception`.
Variant variant_from_json(const Json& json, const SourcePtr& source);

}  // namespace clpipe
