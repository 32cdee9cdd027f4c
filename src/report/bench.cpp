#include "report/bench.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include "base/text.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

std::string change_from(const std::optional<Timing>& before, const Timing& now) {
    if (!before) return "new";
    return before->median > 0 ? fmt::format("{:+.1f}%", 100 * (now.median / before->median - 1)) : "";
}

std::string step_table(const Variant& variant, bool has_baseline) {
    Rows rows{{"step", "line", "commands", "median", "spread"}};
    if (has_baseline) rows[0].insert(rows[0].end(), {"baseline", "change"});
    for (const StepTiming& step : variant.steps) {
        rows.push_back({step.name, std::to_string(step.span.line()), std::to_string(step.commands),
                        duration_text(step.time.median), duration_text(step.time.spread)});
        if (!has_baseline) continue;
        rows.back().push_back(step.before ? duration_text(step.before->median) : "");
        rows.back().push_back(change_from(step.before, step.time));
    }
    if (variant.steps.size() > 1) {
        rows.push_back(
            {"total", "", "", duration_text(variant.total.median), duration_text(variant.total.spread)});
    }
    const std::string text = table(rows, "lrrrrrr");
    return variant.name.empty() ? text : printable_line(variant.name) + "\n" + indented(text, "  ") + "\n";
}

std::string ranking_table(const std::vector<Variant>& variants) {
    const Variant& fastest = variants.front();
    Rows rows{{"rank", "case", "median", "spread", "relative"}};
    for (const Variant& variant : variants) {
        if (!variant.timed()) break;
        const double relative = fastest.total.median > 0 ? variant.total.median / fastest.total.median : 1;
        rows.push_back({std::to_string(rows.size()), variant.name, duration_text(variant.total.median),
                        duration_text(variant.total.spread), fmt::format("{:.2f}", relative)});
    }
    return table(rows, "rlrrr") +
           (fastest.outcome.record->checks > 0
                ? ""
                : "With no `expect` or `assert`, a case with a wrong result is ranked too.\n");
}

Json timing_json(const Timing& time) {
    return {{"median_seconds", time.median}, {"spread_seconds", time.spread}};
}

}  // namespace

std::string Variant::reason() const {
    const Diagnostic* problem = outcome.diagnostics.first_error();
    if (problem == nullptr) return "it requires " + outcome.unmet->text;
    return fmt::format("{} [{}]", problem->message, problem->code.name());
}

std::string bench_tables(const std::vector<Variant>& variants, bool has_baseline) {
    std::string steps;
    std::string left_out;
    for (const Variant& variant : variants) {
        if (variant.timed()) {
            steps += step_table(variant, has_baseline);
        } else if (variants.size() > 1 || variant.outcome.status == ExitStatus::skipped) {
            left_out +=
                printable_line(fmt::format("left out {}: {}", variant.title(), variant.reason())) + "\n";
        }
    }
    const bool ranked = variants.size() > 1 && variants.front().timed();
    return steps + (ranked ? ranking_table(variants) : "") + left_out;
}

Json variant_json(const Variant& variant) {
    const Outcome& outcome = variant.outcome;
    Json json{{"name", variant.name},
              {"parameters", params_json(outcome.params.value_or(std::vector<Param>()))},
              {"status", status_name(outcome.status)}};
    if (!variant.timed()) {
        json["reason"] = variant.reason();
        return json;
    }
    json.update({{"checked", outcome.record->checks > 0}, {"total", timing_json(variant.total)}});
    for (const StepTiming& step : variant.steps) {
        json["steps"].push_back({{"name", step.name},
                                 {"location", place_json(step.span)},
                                 {"commands", step.commands},
                                 {"time", timing_json(step.time)}});
    }
    return json;
}

}  // namespace clpipe
