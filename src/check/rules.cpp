#include "check/rules.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "base/catalog.hpp"
#include "base/words.hpp"

namespace clpipe {

void RuleContext::report(const Diagnostic& diagnostic, std::optional<uint64_t> cause) {
    const AllowList& allow = *allow_;
    if (on_error_ == OnError::stop && diagnostic.severity == Severity::error)
        return fail_unless_allowed(diagnostic, allow);
    diagnostics_.report(at_position(diagnostic, position()), allow, {cause});
}

void RuleContext::report_failure(const Diagnostic& diagnostic, bool certain) {
    budget.charge_costly_work();
    if (!certain) return report(diagnostic);
    diagnostics_.insist(at_position(diagnostic, position()), *allow_);
}

std::optional<uint64_t> RuleContext::limit(std::string_view property, std::string_view what) {
    const auto value = device().number(property);
    if (!value) lacks(property, what);
    return value;
}

void RuleContext::lacks(std::string_view property, std::string_view what) {
    not_checked(fmt::format("{}: the profile of {} has no {}", what, device().name, property));
}

std::string step_mention(const Step& step) {
    if (step.has_id || !step.span) return fmt::format("'{}'", step.label);
    const std::string file =
        step.allow.calls.empty() ? "" : " of " + Path(step.span.file->name()).filename().string();
    return fmt::format("'{}' on line {}{}", step.label, step.span.line(), file);
}

std::string driver_note(int opencl_error) {
    const std::string number = std::to_string(opencl_error);
    const CatalogEntry* entry = find_in_catalog(number);
    return fmt::format("some drivers report this as {}", entry != nullptr ? entry->heading : number);
}

std::string bytes_text(uint64_t bytes) {
    return (bytes == saturated ? "more than " : "") + counted(bytes, "byte");
}

void note_swap(Diagnostic& problem, const View& view, const Pipeline& pipeline) {
    if (!view.is_swapped()) return;
    problem.note(fmt::format("after a swap, the name '{}' stands for what was declared as '{}'",
                             pipeline.resources[view.slot].name.text,
                             pipeline.resources[view.resource].name.text));
}

uint64_t LaunchSite::local_argument_bytes() const {
    uint64_t bytes = 0;
    for (const Argument& argument : launch.arguments) {
        if (argument.kind == Binding::Kind::local && argument.known)
            bytes = saturating_add(bytes, argument.local_bytes);
    }
    return bytes;
}

uint64_t bytes_of(const std::vector<StaticData>& variables) {
    uint64_t bytes = 0;
    for (const StaticData& variable : variables) bytes = saturating_add(bytes, variable.bytes);
    return bytes;
}

}  // namespace clpipe
