#include "commands/bench/bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "commands/bench/baseline.hpp"
#include "commands/bench/tables.hpp"
#include "isolate/interrupt.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

struct Ranking {
    /// Empty if no driver started.
    Json device = Json::object();
    /// The fastest first, and those left out last.
    std::vector<Variant> variants;
    /// The last variant met something that would stop all the others too.
    bool abandoned = false;
};

std::vector<std::string> cases_to_time(const Document& document, const Request& request) {
    if (!request.case_name.empty() || document.cases.empty()) return {request.case_name};
    std::vector<std::string> names;
    names.reserve(document.cases.size());
    for (const Case& one : document.cases) names.push_back(one.name.text);
    return names;
}

Ranking rank_cases(const Loaded& loaded, const BenchSettings& settings, Report& report) {
    Ranking ranking;
    Request request = settings.request;
    for (const std::string& name : cases_to_time(*loaded.document, settings.request)) {
        request.case_name = name;
        report.progress("timing " + Variant{.name = name}.title());
        ranking.variants.push_back(
            measure_variant(loaded, request, settings.repeats, ranking.device, report));
        ranking.abandoned = ranking.device.empty() || interrupting_signal() != 0;
        if (ranking.abandoned) return ranking;
    }
    std::stable_sort(ranking.variants.begin(), ranking.variants.end(),
                     [](const Variant& a, const Variant& b) {
                         return a.timed() && (!b.timed() || a.total.median < b.total.median);
                     });
    return ranking;
}

void show_ranking(const Ranking& ranking, const std::optional<Baseline>& baseline, Report& report) {
    report.inform(fmt::format("device: {}\n", ranking.device.at("name").get<std::string>()));
    report.print(bench_tables(ranking.variants, baseline));
    Json cases = Json::array();
    for (const Variant& variant : ranking.variants) cases.push_back(variant_json(variant));
    report.set("device", ranking.device);
    report.set("cases", std::move(cases));
}

/// A variant that is left out has only its reason shown, unless all are.
Diagnostics diagnostics_to_show(const Ranking& ranking) {
    Diagnostics shown;
    for (const Variant& variant : ranking.variants) {
        if (variant.timed() || !ranking.variants.front().timed()) shown.merge(variant.diagnostics);
    }
    return shown;
}

void use_baselines(const Ranking& ranking, const std::optional<Baseline>& baseline,
                   const BenchSettings& settings, Diagnostics& diagnostics) {
    if (baseline) {
        compare_with_baseline(*baseline, ranking.device.at("name"), ranking.variants,
                              settings.margin_percent / 100, diagnostics);
    }
    // A slower run must not become the baseline that the next one passes against.
    if (!settings.save_baseline.empty() && !diagnostics.has_errors()) {
        save_baseline(settings.save_baseline, ranking.device, ranking.variants);
    }
}

}  // namespace

ExitStatus bench_file(const Path& file, const BenchSettings& settings, Report& report) {
    report.set("file", file.string());
    const Loaded loaded = load(file);
    if (!loaded.document) {
        report.diagnose(loaded.diagnostics);
        return ExitStatus::invalid;
    }
    std::optional<Baseline> baseline;
    if (!settings.baseline.empty()) baseline = load_baseline(settings.baseline);

    const Ranking ranking = rank_cases(loaded, settings, report);
    if (ranking.abandoned) {
        report.diagnose(ranking.variants.back().diagnostics);
        return ranking.variants.back().status;
    }
    show_ranking(ranking, baseline, report);
    Diagnostics diagnostics = diagnostics_to_show(ranking);
    const bool any_timed = ranking.variants.front().timed();
    if (any_timed) diagnostics.attempt([&] { use_baselines(ranking, baseline, settings, diagnostics); });
    report.diagnose(diagnostics);
    return any_timed || diagnostics.has_errors() ? diagnostics.status() : ExitStatus::skipped;
}

}  // namespace clpipe
