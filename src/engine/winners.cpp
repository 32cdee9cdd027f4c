#include "engine/winners.hpp"

#include <fmt/core.h>

#include <cmath>

namespace clpipe {
namespace {

/// It only settles a tie.
constexpr double slight_distance = 1e-6;

/// The params of a winner's problem that now have other values, and how far off those are.
struct Misfit {
    std::vector<Param> params;
    double distance = 0;
};

/// Sizes are as far apart as their ratio. Any other difference, such as a type, outweighs them all.
double distance_between(const Value& a, const Value& b) {
    constexpr double unlike = 1000;
    const double ratio = a.is_number() && b.is_number() ? to_real(a, {}) / to_real(b, {}) : 0;
    return ratio > 0 && std::isfinite(ratio) ? std::abs(std::log2(ratio)) : unlike;
}

Misfit misfit_of(const Winner& winner, const std::vector<Param>& params) {
    Misfit misfit;
    for (const Param& then : winner.problem) {
        const Param* now = find_param(params, then.name.text);
        if (now == nullptr || to_string(now->value) == to_string(then.value)) continue;
        misfit.params.push_back(then);
        misfit.distance += distance_between(now->value, then.value);
    }
    return misfit;
}

}  // namespace

std::string params_text(const std::vector<Param>& params) {
    std::string text;
    for (const Param& each : params)
        text += (text.empty() ? "" : ", ") + each.name.text + "=" + to_string(each.value);
    return text;
}

std::optional<Diagnostic> take_winner(Request& request, const Document& document, const std::string& device,
                                      const std::vector<Param>& params) {
    const std::string pipeline = document.path.filename().string();
    const Span place = document.tune ? document.tune->span : Span();
    const Winner* nearest = nullptr;
    Misfit least;
    for (const Winner& each : *request.winners) {
        if (each.pipeline != pipeline || each.device != device) continue;
        Misfit misfit = misfit_of(each, params);
        // One that was found with a param held is for those who set that param.
        const auto is_set = [&](const Param& param) {
            return sets_param(request, document, param.name.text);
        };
        for (const Param& param : each.problem) {
            if (find_param(each.configuration, param.name.text) != nullptr)
                misfit.distance += is_set(param) ? -slight_distance : slight_distance;
        }
        if (nearest != nullptr && misfit.distance > least.distance) continue;
        nearest = &each;
        least = std::move(misfit);
    }
    if (nearest == nullptr) {
        // A suite has pipelines with nothing to tune.
        if (!document.tune) return std::nullopt;
        return warning("not-tuned", place,
                       fmt::format("--tuned has no winner for {} on {}, so the defaults are used", pipeline,
                                   device))
            .help("run `clpipe tune --save` on this device");
    }
    const bool has_flag = request.build.specialize || request.build.never_specialize;
    for (const Param& each : nearest->configuration) {
        const bool is_param = find_param(document.params, each.name.text) != nullptr;
        if (!is_param && each.name.text != specialize_axis) {
            fail(error("bad-tuning-file", place,
                       fmt::format("--tuned sets '{}', but {} has no such param", each.name.text, pipeline))
                     .help("run `clpipe tune --save` again"));
        }
        if (is_param ? !sets_param(request, document, each.name.text) : !has_flag)
            configure(request, each, document);
    }
    if (least.params.empty()) return std::nullopt;
    return warning("not-tuned", place,
                   fmt::format("--tuned has no winner for this problem, so the one for {} is used",
                               params_text(least.params)))
        .help("run `clpipe tune --save` with these params");
}

}  // namespace clpipe
