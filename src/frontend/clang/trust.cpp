#include "frontend/clang/trust.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/clang/features.hpp"
#include "frontend/source/compile_error.hpp"

namespace clpipe::reflection {

Trust::Trust(const Unit& unit, const std::vector<Cursor>& declarations, const DeviceProfile& device)
    : unit_(unit),
      device_(device),
      vendor_code_(unit, declarations, device, Doubt::full),
      doubtful_code_(unit, declarations, device, Doubt::slight) {
    for (const Cursor& each : declarations) {
        if (each.kind() == CXCursor_FunctionDecl)
            functions_.push_back({each, unit.range(each), unit.range(each.body())});
    }
}

void Trust::sort_errors(ProgramInfo& program) const {
    program.declarations_intact = declarations_intact();
    for (const std::string& macro : vendor_code_.tested()) {
        if (is_extension_name(macro) && !device_.has_extension(macro)) record_need({macro}, device_, program);
    }
    std::vector<Span> excused;
    for (const ParseError& error : unit_.errors()) {
        const Span& place = error.diagnostic.span;
        const auto on_same_line = [&](const Span& other) {
            return other.file == place.file && other.line() == place.line();
        };
        if (std::any_of(excused.begin(), excused.end(), on_same_line)) continue;
        if (place && spares_declarations(error) &&
            (is_vendor_extension(error, device_) || depends_on_vendor(error))) {
            excused.push_back(place);
        } else if (program.errors.size() < max_compile_errors) {
            program.errors.push_back(error.diagnostic);
        }
    }
    if (excused.empty()) return;
    program.not_checked.push_back(fmt::format(
        "the vendor's code at {}: only the device's compiler can read it", excused.front().where()));
}

CursorMap<std::string> Trust::doubtful_functions() const {
    const bool intact = declarations_intact();
    CursorMap<std::string> doubts;
    for (const Function& function : functions_) {
        const auto error = std::ranges::find_if(
            unit_.errors(), [&](const ParseError& each) { return function.body_holds(each); });
        if (function.cursor.definition().is_null()) {
            doubts[function.cursor] = "has no body that libclang can see";
        } else if (!function.whole || doubtful_code_.has_hidden_input()) {
            doubts[function.cursor] = "depends on a file or an option that is left to the compiler";
        } else if (doubtful_code_.affects(*function.whole)) {
            doubts[function.cursor] = "depends on a macro that only the driver knows";
        } else if (error != unit_.errors().end()) {
            doubts[function.cursor] =
                error->in_assembly ? "has inline assembly" : "has code that libclang cannot compile";
        } else if (!intact) {
            doubts[function.cursor] = "is in a program that libclang cannot compile";
        }
    }
    return doubts;
}

bool Trust::depends_on_vendor(const ParseError& error) const {
    return error.offset &&
           vendor_code_.affects({*error.offset, *error.offset + error.diagnostic.span.length});
}

bool Trust::spares_declarations(const ParseError& error) const {
    // After a brace that was never closed, the next kernel is read as part of this one.
    if (error.fatal || !error.offset || error.diagnostic.message == "expected '}'") return false;
    // As in `#else` and `#error unknown vendor`.
    if (depends_on_vendor(error) &&
        leading_word(std::string_view(unit_.source().text).substr(*error.offset)) == "error")
        return true;
    return std::any_of(functions_.begin(), functions_.end(),
                       [&](const Function& each) { return each.body_holds(error); });
}

bool Trust::declarations_intact() const {
    return std::all_of(unit_.errors().begin(), unit_.errors().end(),
                       [&](const ParseError& error) { return spares_declarations(error); });
}

}  // namespace clpipe::reflection
