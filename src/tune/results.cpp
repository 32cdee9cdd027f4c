#include "tune/results.hpp"

#include <algorithm>
#include <cmath>

namespace clpipe {
namespace {

const char* const metric_advice = "a metric can use `seconds`, params, lets and `device`, but no buffer";

}  // namespace

Attempt attempt_from(uint64_t number, Outcome& outcome) {
    const std::vector<double> samples = work_seconds(outcome);
    if (outcome.status == ExitStatus::ok && samples.empty()) {
        outcome.add_failure(
            error("nothing-to-time", {}, "none of the timed steps gave the device any work")
                .help("`time` names the steps to time, and by default they are the launches"));
    }
    Attempt attempt{number, outcome.status};
    if (const Diagnostic* problem = outcome.diagnostics.first_error()) {
        attempt.code = problem->code.name();
        attempt.reason = problem->message.substr(0, problem->message.find('\n'));
    } else if (outcome.unmet) {
        attempt.reason = "it requires " + outcome.unmet->text;
    } else if (attempt.passed()) {
        attempt.time = summarise(samples);
        attempt.runs = samples.size();
        attempt.checked = outcome.record->has_checked_data;
    }
    return attempt;
}

bool is_better(const Attempt& a, const Attempt& b) {
    return a.checked != b.checked ? a.checked : a.time.median < b.time.median;
}

std::vector<Attempt> Tuning::ranking() const {
    std::vector<Attempt> ranked = finalists;
    for (const Attempt& each : attempts) {
        if (each.passed() && std::ranges::count(finalists, each.number, &Attempt::number) == 0)
            ranked.push_back(each);
    }
    std::stable_sort(ranked.begin() + std::ssize(finalists), ranked.end(), is_better);
    return ranked;
}

void Metrics::check() const {
    std::vector<ParamAxis> open{{{"seconds", {}}, {Value::real(1)}}};
    open.insert(open.end(), space_.axes.begin(), space_.axes.end());
    for (const NamedExpr& metric : document_.tune->metrics)
        ParamScope(open, space_.problem, document_.lets, device_).bind(metric.value, metric_advice);
}

std::vector<std::string> Metrics::names() const {
    std::vector<std::string> all;
    for (const NamedExpr& metric : document_.tune->metrics) all.push_back(metric.name.text);
    return all;
}

std::vector<std::optional<double>> Metrics::of(const Attempt& attempt) const {
    std::vector<Param> params = space_.at(attempt.number);
    params.insert(params.begin(), {{"seconds", {}}, Value::real(attempt.time.median)});
    params.insert(params.end(), space_.problem.begin(), space_.problem.end());
    std::vector<std::optional<double>> values;
    for (const NamedExpr& metric : document_.tune->metrics) {
        std::optional<double>& value = values.emplace_back();
        if (!attempt.passed()) continue;
        Diagnostics().attempt([&] {
            const double number = to_real(
                ParamScope({}, params, document_.lets, device_).constant(metric.value, metric_advice), {});
            if (std::isfinite(number)) value = number;
        });
    }
    return values;
}

}  // namespace clpipe
