#include "report/portability.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/table.hpp"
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

std::string portability_table(const std::vector<Verdict>& verdicts, size_t devices) {
    const size_t files = verdicts.size() / devices;
    const bool devices_are_rows = devices >= files;
    std::vector<std::vector<std::string>> rows(1 + std::max(devices, files),
                                               std::vector<std::string>(1 + std::min(devices, files)));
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
