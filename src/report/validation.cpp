#include "report/validation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <nlohmann/json.hpp>
#include "base/text.hpp"
#include "base/words.hpp"
#include "report/console.hpp"
#include "report/json.hpp"

namespace clpipe {
namespace {

/// The codes of the errors, or of the warnings when there is no error.
std::string leading_codes(const Diagnostics& diagnostics, size_t most) {
    std::vector<std::string_view> codes;
    for (const Diagnostic& each : diagnostics.all()) {
        const bool leads = each.severity == Severity::error || !diagnostics.has_errors();
        if (leads && std::ranges::find(codes, each.code.name()) == codes.end())
            codes.push_back(each.code.name());
    }
    const size_t hidden = codes.size() - std::min(codes.size(), most);
    codes.resize(codes.size() - hidden);
    return fmt::format("{}{}", fmt::join(codes, ", "), hidden > 0 ? fmt::format(" +{}", hidden) : "");
}

bool is_partly_checked(const Verdict& verdict) {
    return verdict.status == ExitStatus::ok && !verdict.diagnostics.unchecked().empty();
}

std::string portability_cell(const Verdict& verdict, bool has_room) {
    if (verdict.status == ExitStatus::skipped)
        return has_room ? fmt::format("skipped: requires `{}`", verdict.unmet) : "skipped";
    const std::string codes = leading_codes(verdict.diagnostics, has_room ? 4 : 1);
    if (verdict.status != ExitStatus::ok) return status_name(verdict.status) + ": " + codes;
    return std::string(is_partly_checked(verdict) ? "valid*" : "valid") +
           (codes.empty() ? "" : ", warns: " + codes) +
           (verdict.skipped_cases > 0
                ? fmt::format(", {} of {} skipped", verdict.skipped_cases, verdict.cases)
                : "");
}

}  // namespace

std::string verdict_line(const Verdict& verdict) {
    std::vector<std::string> details;
    if (verdict.cases > 1) details.push_back(counted(verdict.cases, "case"));
    if (verdict.skipped_cases > 0 && verdict.status != ExitStatus::skipped) {
        details.push_back(fmt::format("{} skipped", verdict.skipped_cases));
    }
    if (verdict.skipped_cases > 0) details.push_back(fmt::format("requires `{}`", verdict.unmet));
    if (verdict.expected_failures > 0) {
        details.push_back(fmt::format("{} invalid as `xfail` expects", verdict.expected_failures));
    }
    if (const std::string found = tally(verdict.diagnostics); !found.empty()) details.push_back(found);
    if (verdict.status == ExitStatus::invalid && !verdict.diagnostics.has_errors()) {
        details.emplace_back("which --strict refuses");
    }
    const std::string word = verdict.status == ExitStatus::ok ? "valid" : status_name(verdict.status);
    const std::string line = fmt::format("{}: {} on {}", verdict.file, word, verdict.device);
    return printable_line(details.empty() ? line : fmt::format("{} ({})", line, fmt::join(details, ", "))) +
           "\n";
}

Json verdict_json(const Verdict& verdict) {
    return {{"file", verdict.file},
            {"device", verdict.device},
            {"status", status_name(verdict.status)},
            {"cases", verdict.cases},
            {"skipped_cases", verdict.skipped_cases},
            {"expected_failures", verdict.expected_failures},
            {"unmet_requirement", verdict.skipped_cases > 0 ? Json(verdict.unmet) : Json()},
            {"diagnostics", diagnostics_json(verdict.diagnostics)},
            {"not_checked", verdict.diagnostics.unchecked()}};
}

std::string portability_table(const std::vector<Verdict>& verdicts, size_t devices) {
    const size_t files = verdicts.size() / devices;
    const bool devices_are_rows = devices >= files;
    Rows rows(1 + std::max(devices, files), std::vector<std::string>(1 + std::min(devices, files)));
    rows[0][0] = devices_are_rows ? "device" : "pipeline";
    for (size_t i = 0; i < verdicts.size(); ++i) {
        const Verdict& verdict = verdicts[i];
        const size_t row = 1 + (devices_are_rows ? i % devices : i / devices);
        const size_t column = 1 + (devices_are_rows ? i / devices : i % devices);
        rows[row][0] = devices_are_rows ? verdict.device : verdict.file;
        rows[0][column] = devices_are_rows ? verdict.file : verdict.device;
        rows[row][column] = portability_cell(verdict, files == 1);
    }
    const bool has_marks = std::ranges::any_of(verdicts, is_partly_checked);
    return table(rows) + (has_marks ? "* in part not checked; --json lists what\n" : "");
}

}  // namespace clpipe
