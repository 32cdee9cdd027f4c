#include "report/suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "report/json.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

using Kind = CaseResult::Kind;

struct KindWords {
    std::string_view label;
    std::string_view json;
};

KindWords words_for(Kind kind) {
    switch (kind) {
        case Kind::passed: return {"PASS", "passed"};
        case Kind::failed: return {"FAIL", "failed"};
        case Kind::skipped: return {"SKIP", "skipped"};
        case Kind::expected_failure: return {"XFAIL", "expected-failure"};
        case Kind::not_run: break;
    }
    return {"", "not-run"};
}

size_t count_unchecked(const std::vector<CaseResult>& results) {
    return std::count_if(results.begin(), results.end(),
                         [](const auto& each) { return each.is_unchecked(); });
}

std::string cases_with_reasons(const std::vector<CaseResult>& results, Kind kind, std::string_view heading) {
    std::string text;
    for (const CaseResult& each : results) {
        if (each.kind == kind)
            text += "  " + printable_line(each.id() + each.on_device() + ": " + each.reason) + "\n";
    }
    return text.empty() ? "" : fmt::format("{}:\n{}", heading, text);
}

std::string counts_line(const std::vector<CaseResult>& results, double seconds) {
    std::string line = fmt::format("{} passed", count_of(results, Kind::passed));
    if (const size_t count = count_unchecked(results)) line += fmt::format(" ({} with no check)", count);
    line += fmt::format(", {} failed", count_of(results, Kind::failed));
    if (const size_t count = count_of(results, Kind::skipped)) line += fmt::format(", {} skipped", count);
    if (const size_t count = count_of(results, Kind::expected_failure)) {
        line += ", " + counted(count, "expected failure");
    }
    if (const size_t count = count_of(results, Kind::not_run)) line += fmt::format(", {} not run", count);
    return fmt::format("{} in {}\n", line, duration_text(seconds));
}

}  // namespace

size_t count_of(const std::vector<CaseResult>& results, Kind kind) {
    return std::count_if(results.begin(), results.end(), [&](const auto& each) { return each.kind == kind; });
}

std::string case_line(const CaseResult& result) {
    std::string detail = duration_text(result.seconds);
    if (result.is_unchecked()) detail += ", no check";
    if (result.kind == Kind::skipped || result.kind == Kind::expected_failure) detail = result.reason;
    if (!result.overrides.empty()) detail += ", but with " + listing(result.overrides);
    const std::string line =
        fmt::format("{:5} {} ({})", words_for(result.kind).label, result.id() + result.on_device(), detail);
    return printable_line(line) + "\n";
}

std::string captured_text(const CaseResult& result) {
    constexpr size_t most_bytes = 4000;
    const std::string all = result.output + result.errors;
    if (all.empty()) return {};
    const size_t start = all.size() - std::min(all.size(), most_bytes);
    return (start > 0 ? "the end of its output:\n" : "its output:\n") +
           indented(printable(all.substr(start)), "  | ");
}

std::string devices_table(const std::vector<CaseResult>& results, size_t devices) {
    const size_t cases = results.size() / devices;
    Rows rows(1 + cases);
    for (size_t i = 0; i < results.size(); ++i) {
        const CaseResult& result = results[i];
        if (i < cases) rows[1 + i].push_back(printable_line(result.id()));
        if (i == 0) rows[0].emplace_back("case");
        if (i % cases == 0) rows[0].push_back(printable_line("device " + result.device));
        rows[1 + i % cases].emplace_back(result.kind == Kind::not_run ? "not run"
                                                                      : words_for(result.kind).label);
    }
    return "\n" + table(rows);
}

std::string summary_text(const std::vector<CaseResult>& results, double seconds) {
    return "\n" + cases_with_reasons(results, Kind::skipped, "skipped") +
           cases_with_reasons(results, Kind::expected_failure, "failed as expected") +
           cases_with_reasons(results, Kind::failed, "failed") + counts_line(results, seconds);
}

Json case_json(const CaseResult& result) {
    return {{"id", result.id()}, {"file", result.file.string()}, {"case", result.case_name}};
}

Json result_json(const CaseResult& result) {
    Json entry = case_json(result);
    if (!result.device.empty()) entry["device"] = result.device;
    entry["outcome"] = words_for(result.kind).json;
    if (result.kind == Kind::not_run) return entry;
    entry["status"] = status_name(result.outcome.status);
    entry["reason"] = result.kind == Kind::passed ? Json() : Json(result.reason);
    entry["seconds"] = result.seconds;
    entry.update(outcome_json(result.outcome));
    entry["diagnostics"] = diagnostics_json(result.outcome.diagnostics);
    entry["not_checked"] = result.outcome.diagnostics.unchecked();
    entry["output"] = result.output;
    entry["error_output"] = result.errors;
    return entry;
}

Json summary_json(const std::vector<CaseResult>& results) {
    return {{"passed", count_of(results, Kind::passed)},
            {"passed_with_no_check", count_unchecked(results)},
            {"failed", count_of(results, Kind::failed)},
            {"skipped", count_of(results, Kind::skipped)},
            {"expected_failures", count_of(results, Kind::expected_failure)},
            {"not_run", count_of(results, Kind::not_run)}};
}

}  // namespace clpipe
