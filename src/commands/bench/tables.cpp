#include "commands/bench/tables.hpp"

#include <fmt/format.h>

#include "base/columns.hpp"
#include "base/text.hpp"
#include "report/timings.hpp"

namespace clpipe {
namespace {

std::string change_from(const Timing* before, const Timing& now) {
    if (before == nullptr) return "new";
    return before->median > 0 ? fmt::format("{:+.1f}%", 100 * (now.median / before->median - 1)) : "";
}

std::string step_table(const Variant& variant, const std::optional<Baseline>& baseline) {
    Rows rows{{"step", "line", "commands", "median", "spread"}};
    if (baseline) rows[0].insert(rows[0].end(), {"baseline", "change"});
    for (const StepTiming& step : variant.steps) {
        rows.push_back({step.name, std::to_string(step.span.line()), std::to_string(step.commands),
                        precise_duration(step.time.median), precise_duration(step.time.spread)});
        if (!baseline) continue;
        const Timing* before = baseline->find(variant, step);
        rows.back().push_back(before != nullptr ? precise_duration(before->median) : "");
        rows.back().push_back(change_from(before, step.time));
    }
    if (variant.steps.size() > 1) {
        rows.push_back({"total", "", "", precise_duration(variant.total.median),
                        precise_duration(variant.total.spread)});
    }
    const std::string table = aligned_columns(rows, "lrrrrrr");
    return variant.name.empty() ? table : printable_line(variant.name) + "\n" + indented(table, "  ") + "\n";
}

std::string ranking_table(const std::vector<Variant>& variants) {
    const Variant& fastest = variants.front();
    Rows rows{{"rank", "case", "median", "spread", "relative"}};
    for (const Variant& variant : variants) {
        if (!variant.timed()) break;
        const double relative = fastest.total.median > 0 ? variant.total.median / fastest.total.median : 1;
        rows.push_back({std::to_string(rows.size()), variant.name, precise_duration(variant.total.median),
                        precise_duration(variant.total.spread), fmt::format("{:.2f}", relative)});
    }
    return aligned_columns(rows, "rlrrr") +
           (fastest.checked ? ""
                            : "With no `expect` or `assert`, a case with a wrong result is ranked too.\n");
}

}  // namespace

std::string bench_tables(const std::vector<Variant>& variants, const std::optional<Baseline>& baseline) {
    std::string steps;
    std::string left_out;
    for (const Variant& variant : variants) {
        if (variant.timed()) {
            steps += step_table(variant, baseline);
        } else if (variants.size() > 1 || variant.status == ExitStatus::skipped) {
            left_out +=
                printable_line(fmt::format("left out {}: {}", variant.title(), variant.reason)) + "\n";
        }
    }
    const bool ranked = variants.size() > 1 && variants.front().timed();
    return steps + (ranked ? ranking_table(variants) : "") + left_out;
}

}  // namespace clpipe
