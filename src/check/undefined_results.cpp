#include <fmt/format.h>

#include <array>

#include "base/overloaded.hpp"
#include "base/words.hpp"
#include "check/inside_kernels.hpp"
#include "kernel/operations.hpp"
#include "kernel/undefined.hpp"
#include "types/value.hpp"

// The messages on values and operations that the specification leaves undefined.

namespace clpipe {
namespace {

Diagnostic problem_of(const AnalysedLaunch& launch, const UndefinedValue::UnsetVariable& unset,
                      const Witness& user) {
    return warning("unset-private-memory", unset.variable.span,
                   fmt::format("{} uses '{}' before it is set", launch.name_of(user.work_item),
                               unset.variable.text))
        .help(fmt::format("give '{}' a value where it is declared", unset.variable.text));
}

Diagnostic problem_of(const AnalysedLaunch& launch, const UndefinedValue::UnsetElement& unset,
                      const Witness& /*user*/) {
    const std::string reads = fmt::format("{} reads {}{}", launch.name_of(unset.work_item),
                                          launch.element_of(unset), AnalysedLaunch::when(unset));
    if (!unset.is_local) {
        return warning("unset-private-memory", unset.span, reads + " before it is set")
            .note(fmt::format("'{}' is declared with no initial value", unset.array), unset.declared)
            .help(unset.is_single ? "give it a value where it is declared"
                                  : "set each element first, or declare it with `= {0}`");
    }
    return warning("unset-local-memory", unset.span, reads + ", which no work-item of its group has set")
        .note("local memory starts undefined in each group", unset.declared)
        .help(unset.others_are_set
                  ? "let the work-items that have no data set their elements too, as to 0"
                  : fmt::format("set '{}' first, with a barrier before another work-item uses it",
                                unset.array));
}

Diagnostic problem_of(const AnalysedLaunch& launch, const UndefinedValue::DivisionByZero& division,
                      const Witness& /*user*/) {
    const std::string& text = division.divisor.text;
    const bool can_quote = !text.empty() && text.size() <= 40 && text.find('\n') == std::string::npos;
    Diagnostic problem =
        warning("zero-divisor", division.divisor.span,
                fmt::format("{} divides an integer by {}{}", launch.name_of(division.work_item),
                            can_quote && text != "0" ? fmt::format("'{}', which is 0", text) : "0",
                            AnalysedLaunch::when(division)));
    for (size_t i = 0; i < launch.site.arity(); ++i) {
        if (launch.site.kernel.parameters[i].name == text)
            problem.note(fmt::format("'{}' is bound here", text), launch.site.run.bindings[i].span);
    }
    return problem.help("test the divisor in the kernel, or pass another value");
}

Diagnostic problem_of(const AnalysedLaunch& launch, const IndexOverflow& found) {
    const auto by_width = found.bits == 16 ? std::array{"ushort", "short"} : std::array{"uint", "int"};
    return warning(
               "index-overflow", found.span,
               fmt::format("{} should {} {}{}, but the index is computed in {}, where it {}",
                           launch.name_of(found.work_item), found.writes ? "write" : "read",
                           launch.element_of(found), AnalysedLaunch::when(found),
                           by_width[found.is_signed ? 1 : 0], found.is_signed ? "overflows" : "wraps around"))
        .help("compute it in size_t or long from the first operation on, as in `(size_t)y * width + x`");
}

Diagnostic problem_of(const AnalysedLaunch& launch, const MisalignedAccess& found) {
    return warning("misaligned-access", found.span,
                   fmt::format("{} {} '{}' at byte {}{}, through a type that must start at a multiple of {}",
                               launch.name_of(found.work_item), found.writes ? "writes" : "reads",
                               found.array, found.byte, AnalysedLaunch::when(found), found.alignment))
        .help(
            "keep the offset a multiple of that, or use `vloadN` and `vstoreN` on a pointer to the array's "
            "own elements");
}

Diagnostic problem_of(const AnalysedLaunch& launch, const WideFactor& found) {
    return warning("mul24-range", found.call.span,
                   fmt::format("{} gives {} the factor {}{}, but its result is defined only from {}",
                               launch.name_of(found.work_item), found.call.text, to_string(found.factor),
                               AnalysedLaunch::when(found),
                               found.is_signed ? "-8388608 to 8388607" : "0 to 16777215"))
        .help("multiply with `*`");
}

Diagnostic problem_of(const AnalysedLaunch& launch, const PixelOutside& found) {
    const ImageInfo& image = *launch.facts.arguments[found.parameter].image;
    Diagnostic problem = warning(
        "outside-image", found.span,
        fmt::format("{} {} '{}' at {} = {}{}, but its size is {}", launch.name_of(found.work_item),
                    found.writes ? "writes" : "reads", launch.site.kernel.parameters[found.parameter].name,
                    "xyz"[found.axis], found.coordinate, AnalysedLaunch::when(found),
                    to_string(image.size, dimensions_of(image.kind))));
    if (found.writes)
        return problem.help(
            "write only under a test of the coordinates, such as `if (x < width && y < height)`");
    return problem
        .note(found.has_sampler ? "its sampler has no addressing mode, so what it reads is undefined"
                                : "with no sampler, what it reads is undefined")
        .help(
            "read through a sampler with CLK_ADDRESS_CLAMP_TO_EDGE or CLK_ADDRESS_CLAMP, or test the "
            "coordinates");
}

}  // namespace

void check_undefined_values(AnalysedLaunch& launch) {
    for (const UndefinedValue& found : find_undefined_values(launch.site.kernel, launch.facts)) {
        Diagnostic problem = std::visit(
            [&](const auto& origin) { return problem_of(launch, origin, found.used_by); }, found.origin);
        const char* const use = found.use == UndefinedValue::Use::stored      ? "stores a result of it"
                                : found.use == UndefinedValue::Use::condition ? "tests a result of it"
                                                                              : "takes an address from it";
        problem.remarks.insert(problem.remarks.begin(),
                               {Remark::Kind::note,
                                fmt::format("{} {}{}", launch.name_of(found.used_by.work_item), use,
                                            AnalysedLaunch::when(found.used_by)),
                                found.used_at});
        const auto* element = std::get_if<UndefinedValue::UnsetElement>(&found.origin);
        launch.report(problem, element != nullptr && element->is_local);
    }
}

void check_operations(AnalysedLaunch& launch) {
    for (const UndefinedOperation& found : find_undefined_operations(launch.site.kernel, launch.facts))
        launch.report(std::visit([&](const auto& each) { return problem_of(launch, each); }, found), false);
}

}  // namespace clpipe
