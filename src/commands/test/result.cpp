#include "commands/test/result.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace clpipe {
namespace {

std::string unmet_reason(const CaseResult& result) {
    return fmt::format("requires `{}`", result.fields.value("unmet_requirement", ""));
}

Diagnostic unexpected_pass(const Case& chosen) {
    return error("unexpected-pass", chosen.name.span,
                 fmt::format("case '{}' passed, but it is marked `xfail: {}`", chosen.name.text,
                             *chosen.expected_failure))
        .help("if the fault is fixed, remove `xfail`")
        .exits(ExitStatus::wrong_result);
}

Diagnostic refused_skip(const CaseResult& result) {
    const std::string unmet = result.fields.value("unmet_requirement", "");
    const std::vector<Condition>& requirements = result.test->loaded->document->requirements;
    const auto found = std::find_if(requirements.begin(), requirements.end(),
                                    [&](const Condition& each) { return each.text == unmet; });
    return error("skip-refused", found != requirements.end() ? found->test->span : Span(),
                 fmt::format("the case {}, which this device does not meet, and --no-skip is on",
                             unmet_reason(result)))
        .help("pick another --device, or leave the case out with --filter")
        .exits(ExitStatus::wrong_result);
}

}  // namespace

bool CaseResult::is_unchecked() const {
    return outcome == Outcome::passed && fields.value("checks", uint64_t{0}) == 0;
}

const Diagnostic* CaseResult::first_error() const {
    for (const Diagnostic& each : diagnostics.all()) {
        if (each.severity == Severity::error) return &each;
    }
    return nullptr;
}

std::string CaseResult::reason() const {
    if (outcome == Outcome::skipped) return unmet_reason(*this);
    if (outcome == Outcome::expected_failure) return *test->chosen->expected_failure;
    const Diagnostic* problem = first_error();
    return problem != nullptr ? problem->message.substr(0, problem->message.find('\n')) : "";
}

void CaseResult::add_failure(const Diagnostic& problem) {
    diagnostics.add(problem);
    status = outcome == Outcome::failed ? std::max(status, problem.status) : problem.status;
    outcome = Outcome::failed;
}

void decide_outcome(CaseResult& result, bool no_skip) {
    const bool may_fail = result.test->expects_failure();
    if (result.status == ExitStatus::ok) {
        result.outcome = Outcome::passed;
        if (may_fail) result.add_failure(unexpected_pass(*result.test->chosen));
    } else if (result.status == ExitStatus::skipped) {
        result.outcome = Outcome::skipped;
        if (no_skip) result.add_failure(refused_skip(result));
    } else {
        // A case that never reached a device has not shown its known fault.
        const bool reached_device = result.fields.contains("device");
        result.outcome = may_fail && reached_device ? Outcome::expected_failure : Outcome::failed;
    }
}

}  // namespace clpipe
