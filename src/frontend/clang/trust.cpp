#include "frontend/clang/trust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "frontend/clang/features.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {
namespace {

struct VendorPrefix {
    std::string_view of_function;
    /// Part of the name of an extension that may bring it; empty when it needs none.
    std::string_view of_extension;
};

constexpr std::array<VendorPrefix, 19> vendor_prefixes{{
    {"__builtin_", ""},
    {"__nv", "cl_nv_"},
    {"__ockl_", "cl_amd_"},
    {"amd_", "cl_amd_"},
    {"intel_", "cl_intel_"},
    {"arm_", "cl_arm_"},
    {"qcom_", "cl_qcom_"},
    {"img_", "cl_img_"},
    {"sub_group_", "subgroup"},
    {"get_sub_group_", "subgroup"},
    {"get_num_sub_groups", "subgroup"},
    {"get_max_sub_group_size", "subgroup"},
    {"dot_acc_sat", "dot_product"},
    {"dot_4x8packed_", "dot_product"},
    {"bitfield_", "extended_bit_ops"},
    {"clock_read_", "kernel_clock"},
    {"work_group_reduce_", "uniform_arithmetic"},
    {"work_group_scan_", "uniform_arithmetic"},
    {"async_work_group_copy_", "extended_async_copies"},
}};

/// Whether the error may only mean that libclang does not know the device's own extensions.
bool is_vendor_extension(const ParseError& error, const DeviceProfile& device) {
    if (error.in_assembly) return true;
    const std::string_view name = undeclared_name(error.diagnostic.message);
    // A partial list may leave out any extension, but `img_width` is still a misspelt variable.
    const bool is_partial =
        (device.absent_extensions || !device.text("extensions")) && is_call_at(error.diagnostic.span);
    const std::string listed =
        device.text("extensions").value_or("") + device.text("opencl_c_features").value_or("");
    return std::ranges::any_of(vendor_prefixes, [&](const VendorPrefix& prefix) {
        return name.starts_with(prefix.of_function) &&
               (is_partial || listed.find(prefix.of_extension) != std::string::npos);
    });
}

/// The function whose body holds `error`; null if there is none, or if the error may reach beyond it.
const Cursor* function_with(const ParseError& error, const Unit& unit,
                            const std::vector<Cursor>& declarations) {
    // A brace that was never closed is reported at the end of the text, and has swallowed all up to there.
    if (error.fatal || !error.offset || *error.offset > unit.source().text.find_last_not_of(" \t\r\n"))
        return nullptr;
    for (const Cursor& each : declarations) {
        const auto whole = each.kind() == CXCursor_FunctionDecl ? unit.range(each) : std::nullopt;
        const auto body = whole && whole->holds(*error.offset) ? unit.range(each.body()) : std::nullopt;
        if (body && body->holds(*error.offset)) return &each;
    }
    return nullptr;
}

/// Gives the functions that have errors in their bodies.
CursorMap<std::string> sort_errors(const Unit& unit, const std::vector<Cursor>& declarations,
                                   const DeviceProfile& device, const VendorCode& vendor_code,
                                   ProgramInfo& program) {
    CursorMap<std::string> broken;
    std::vector<Span> excused;
    for (const ParseError& error : unit.errors()) {
        const Span& place = error.diagnostic.span;
        const Cursor* function = function_with(error, unit, declarations);
        if (function != nullptr)
            broken.try_emplace(*function, error.in_assembly ? "has inline assembly"
                                                            : "has code that libclang cannot compile");
        const bool is_vendors =
            error.offset && vendor_code.affects({*error.offset, *error.offset + place.length});
        // An `#error unknown vendor` changes no signature and no layout either.
        const bool spares_declarations =
            function != nullptr ||
            (is_vendors &&
             leading_word(std::string_view(unit.source().text).substr(*error.offset)) == "error");
        program.declarations_intact &= spares_declarations;
        const auto on_same_line = [&](const Span& other) {
            return other.file == place.file && other.line() == place.line();
        };
        if (std::ranges::any_of(excused, on_same_line)) continue;
        if (place && spares_declarations && (is_vendors || is_vendor_extension(error, device))) {
            excused.push_back(place);
        } else if (program.errors.size() < max_compile_errors) {
            program.errors.push_back(error.diagnostic);
        }
    }
    if (!excused.empty())
        program.not_checked.push_back(fmt::format(
            "the vendor's code at {}: only the device's compiler can read it", excused.front().where()));
    return broken;
}

}  // namespace

CursorMap<std::string> judge_reading(const Unit& unit, const std::vector<Cursor>& declarations,
                                     const DeviceProfile& device, ProgramInfo& program) {
    // Any doubt is enough to distrust code, but an error is excused only where nothing is known.
    const VendorCode doubtful_code(unit, declarations, device, Doubt::slight);
    for (const std::string& macro : doubtful_code.tested()) {
        const bool is_unknown = is_extension_name(macro) &&
                                is_optional_in(macro, unit.source().language_version) &&
                                !device.has_extension(macro);
        if (is_unknown) record_need({macro}, device, program);
    }
    CursorMap<std::string> doubts;
    if (!unit.errors().empty())
        doubts = sort_errors(unit, declarations, device, VendorCode(unit, declarations, device, Doubt::full),
                             program);
    for (const Cursor& function : declarations) {
        if (function.kind() != CXCursor_FunctionDecl) continue;
        const auto range = unit.range(function);
        if (function.definition().is_null()) {
            doubts[function] = "has no body that libclang can see";
        } else if (!range || doubtful_code.has_hidden_input()) {
            doubts[function] = "depends on a file or an option that is left to the compiler";
        } else if (doubtful_code.affects(*range)) {
            doubts[function] = "depends on a macro that only the driver knows";
        } else if (!program.declarations_intact) {
            doubts.try_emplace(function, "is in a program that libclang cannot compile");
        }
    }
    return doubts;
}

}  // namespace clpipe::reflection
