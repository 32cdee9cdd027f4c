#include "check/inspection.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "base/catalog.hpp"
#include "base/words.hpp"

namespace clpipe {

void Inspection::report(const Diagnostic& diagnostic, std::optional<uint64_t> cause) {
    if (on_error_ == OnError::stop && diagnostic.severity == Severity::error)
        return fail_unless_allowed(diagnostic, pipeline.allowed_in(step_));
    diagnostics_.report(at_position(diagnostic, walk_ != nullptr ? walk_->position() : ""),
                        pipeline.allowed_in(step_), {cause});
}

void Inspection::report_failure(const Diagnostic& diagnostic, bool certain) {
    if (!certain) return report(diagnostic);
    diagnostics_.insist(at_position(diagnostic, walk_ != nullptr ? walk_->position() : ""),
                        pipeline.allowed_in(step_));
}

std::optional<uint64_t> Inspection::limit(std::string_view property, std::string_view what) {
    const auto value = device.number(property);
    if (!value) lacks(property, what);
    return value;
}

void Inspection::lacks(std::string_view property, std::string_view what) {
    not_checked(fmt::format("{}: the profile of {} has no {}", what, device.name, property));
}

std::string step_mention(const Step& step) {
    if (step.has_id || !step.span) return fmt::format("'{}'", step.label);
    return fmt::format("'{}' on line {}", step.label, step.span.line());
}

std::string driver_note(int opencl_error) {
    const std::string number = std::to_string(opencl_error);
    const CatalogEntry* entry = find_in_catalog(number);
    return fmt::format("some drivers report this as {}", entry != nullptr ? entry->heading : number);
}

std::string bytes_text(uint64_t bytes) {
    return (bytes == saturated ? "more than " : "") + counted(bytes, "byte");
}

}  // namespace clpipe
