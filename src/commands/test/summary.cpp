#include "commands/test/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"
#include "report/console.hpp"
#include "report/json.hpp"
#include "report/junit.hpp"

namespace clpipe {
namespace {

struct OutcomeWords {
    std::string_view label;
    std::string_view json;
};

OutcomeWords words_for(Outcome outcome) {
    switch (outcome) {
        case Outcome::passed: return {"PASS", "passed"};
        case Outcome::failed: return {"FAIL", "failed"};
        case Outcome::skipped: return {"SKIP", "skipped"};
        case Outcome::expected_failure: return {"XFAIL", "expected-failure"};
        case Outcome::not_run: break;
    }
    return {"", "not-run"};
}

size_t count_of(const std::vector<CaseResult>& results, Outcome outcome) {
    return std::count_if(results.begin(), results.end(),
                         [&](const auto& each) { return each.outcome == outcome; });
}

size_t count_unchecked(const std::vector<CaseResult>& results) {
    return std::count_if(results.begin(), results.end(),
                         [](const auto& each) { return each.is_unchecked(); });
}

std::string cases_with_reasons(const std::vector<CaseResult>& results, Outcome outcome,
                               std::string_view heading) {
    std::string text;
    for (const CaseResult& each : results) {
        if (each.outcome == outcome)
            text += "  " + printable_line(each.test->id() + ": " + each.reason()) + "\n";
    }
    return text.empty() ? "" : fmt::format("{}:\n{}", heading, text);
}

std::string counts_line(const std::vector<CaseResult>& results, double seconds) {
    std::string line = fmt::format("{} passed", count_of(results, Outcome::passed));
    if (const size_t count = count_unchecked(results)) line += fmt::format(" ({} with no check)", count);
    line += fmt::format(", {} failed", count_of(results, Outcome::failed));
    if (const size_t count = count_of(results, Outcome::skipped)) line += fmt::format(", {} skipped", count);
    if (const size_t count = count_of(results, Outcome::expected_failure)) {
        line += ", " + counted(count, "expected failure");
    }
    if (const size_t count = count_of(results, Outcome::not_run)) line += fmt::format(", {} not run", count);
    return fmt::format("{} in {}\n", line, duration_text(seconds));
}

JunitCase junit_case_of(const CaseResult& result) {
    const TestCase& test = *result.test;
    JunitCase entry{test.file.string(),
                    test.chosen != nullptr ? test.chosen->name.text : test.file.stem().string(),
                    result.seconds};
    entry.standard_output =
        result.standard_output + (result.is_unchecked() ? "This case has no check.\n" : "");
    entry.standard_error = result.standard_error;
    if (result.outcome == Outcome::passed) return entry;
    entry.result = JunitCase::Result::skipped;
    entry.message = result.outcome == Outcome::not_run ? "not run" : result.reason();
    if (result.outcome == Outcome::expected_failure) entry.message.insert(0, "expected failure: ");
    if (result.outcome != Outcome::failed) return entry;
    entry.result =
        result.status == ExitStatus::wrong_result ? JunitCase::Result::failure : JunitCase::Result::error;
    if (const Diagnostic* problem = result.first_error()) entry.type = problem->code.name();
    entry.details = render(result.diagnostics);
    return entry;
}

}  // namespace

std::string case_line(const CaseResult& result) {
    std::string detail = duration_text(result.seconds);
    if (result.is_unchecked()) detail += ", no check";
    if (result.outcome == Outcome::skipped || result.outcome == Outcome::expected_failure)
        detail = result.reason();
    const std::string line =
        fmt::format("{:5} {} ({})", words_for(result.outcome).label, result.test->id(), detail);
    return printable_line(line) + "\n";
}

std::string captured_text(const CaseResult& result) {
    constexpr size_t most_bytes = 4000;
    const std::string all = result.standard_output + result.standard_error;
    if (all.empty()) return {};
    const size_t start = all.size() - std::min(all.size(), most_bytes);
    return (start > 0 ? "the end of its output:\n" : "its output:\n") +
           indented(printable(all.substr(start)), "  | ");
}

std::string summary_text(const std::vector<CaseResult>& results, double seconds) {
    return "\n" + cases_with_reasons(results, Outcome::skipped, "skipped") +
           cases_with_reasons(results, Outcome::expected_failure, "failed as expected") +
           cases_with_reasons(results, Outcome::failed, "failed") + counts_line(results, seconds);
}

Json case_json(const TestCase& test) {
    return {{"id", test.id()},
            {"file", test.file.string()},
            {"case", test.chosen != nullptr ? Json(test.chosen->name.text) : Json()}};
}

Json result_json(const CaseResult& result) {
    Json entry = case_json(*result.test);
    entry["outcome"] = words_for(result.outcome).json;
    if (result.outcome == Outcome::not_run) return entry;
    entry["status"] = status_name(result.status);
    entry["reason"] = result.outcome == Outcome::passed ? Json() : Json(result.reason());
    entry["seconds"] = result.seconds;
    entry.update(result.fields);
    entry.erase("device");
    entry["diagnostics"] = diagnostics_json(result.diagnostics);
    entry["not_checked"] = result.diagnostics.unchecked();
    entry["output"] = result.standard_output;
    entry["error_output"] = result.standard_error;
    return entry;
}

Json summary_json(const std::vector<CaseResult>& results) {
    return {{"passed", count_of(results, Outcome::passed)},
            {"passed_with_no_check", count_unchecked(results)},
            {"failed", count_of(results, Outcome::failed)},
            {"skipped", count_of(results, Outcome::skipped)},
            {"expected_failures", count_of(results, Outcome::expected_failure)},
            {"not_run", count_of(results, Outcome::not_run)}};
}

std::string suite_junit(const std::vector<CaseResult>& results, const Json& device) {
    std::vector<JunitCase> cases(results.size());
    std::transform(results.begin(), results.end(), cases.begin(), junit_case_of);
    JunitProperties properties;
    for (const auto& field : device.items()) {
        if (field.value().is_string())
            properties.emplace_back("device." + field.key(), field.value().get<std::string>());
    }
    return junit_xml(cases, properties);
}

ExitStatus suite_status(const std::vector<CaseResult>& results) {
    if (count_of(results, Outcome::skipped) == results.size()) return ExitStatus::skipped;
    ExitStatus worst = ExitStatus::ok;
    for (const CaseResult& each : results) {
        if (each.outcome == Outcome::failed) worst = std::max(worst, each.status);
    }
    return worst;
}

}  // namespace clpipe
