#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/words.hpp"
#include "frontend/clang/stages.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {
namespace {

/// How far the device's compiler may differ from libclang about a macro that the source does not set.
enum class Doubt {
    /// The specification and the profile settle it, or it is the user's own, such as `DEBUG`.
    none,
    /// It should be as libclang has it, but drivers take liberties: PoCL defines `cl_khr_int64`.
    slight,
    /// Nothing says what it is, as with `__NV_CL_C_VERSION` or `__linux__`.
    full,
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, word) != names.end();
}

bool is_lower_case(std::string_view word) {
    return word[0] >= 'a' && lower_case(word) == word;
}

Doubt doubt_about_extension(std::string_view name, const DeviceProfile& device, unsigned language_version) {
    if (!is_optional_in(name, language_version)) return Doubt::slight;
    const std::optional<bool> has = device.has_extension(name);
    if (!has) return Doubt::full;
    // A standard extension that changes nothing in the language need not have a macro.
    if (*has)
        return is_language_feature(name) || !starts_with_any(name, {"cl_khr_", "cl_ext_", "cles_"})
                   ? Doubt::none
                   : Doubt::slight;
    // A driver has to switch these off to reject what it cannot run. Other macros leak from its headers.
    const bool is_switched_off =
        name.ends_with("_fp64") || starts_with_any(name, {"cl_khr_int64_"}) ||
        is_one_of(name, {"cl_khr_fp16", "cl_khr_subgroups", "__opencl_c_subgroups", "__opencl_c_images",
                         "__opencl_c_generic_address_space", "__opencl_c_program_scope_global_variables"});
    return is_switched_off ? Doubt::none : Doubt::slight;
}

Doubt doubt_about(std::string_view word, const DeviceProfile& device, unsigned language_version) {
    if (is_extension_name(word)) return doubt_about_extension(word, device, language_version);
    const unsigned version = device.opencl_version().value_or(0);
    if (word.starts_with("CL_VERSION_") && word.size() == 14)
        return (word[11] - '0') * 100U + (word[13] - '0') * 10U <= version ? Doubt::none : Doubt::slight;
    const bool is_settled =
        is_one_of(word, {"defined", "true", "false", "__OPENCL_VERSION__", "__OPENCL_C_VERSION__",
                         "__IMAGE_SUPPORT__", "__ENDIAN_LITTLE__", "__EMBEDDED_PROFILE__",
                         "__FAST_RELAXED_MATH__", "__LINE__", "__FILE__", "__VA_ARGS__"});
    const bool is_of_another_language =
        is_one_of(word, {"__cplusplus", "__OPENCL_CPP_VERSION__", "__CUDACC__", "__CUDACC_RTC__",
                         "__DEVICE_EMULATION__", "__HIPCC__", "__HIP__", "__METAL_VERSION__", "_MSC_VER"});
    if (is_settled || is_of_another_language) return Doubt::none;
    // C reserves the names that start with an underscore. Compilers also define the others here.
    if (starts_with_any(word, {"_", "POCL", "FP_FAST_FMA", "LLVM_", "CLANG_", "OCLGRIND", "CL_DEVICE_"}) ||
        is_one_of(word, {"linux", "unix", "i386", "WIN32", "WIN64"})) {
        return Doubt::full;
    }
    // Drivers' headers have these for their own use, and turn keywords and built-in functions into macros.
    const bool may_leak =
        is_lower_case(word) || starts_with_any(word, {"CLK_", "SPIR_", "MAX_KERNEL_"}) ||
        is_one_of(word, {"ALIGN4", "ALIGN8", "INTTYPE", "IMG_RO_AQ", "IMG_WO_AQ", "IMG_RW_AQ"});
    return may_leak ? Doubt::slight : Doubt::none;
}

/// Whether `directives` start with a conditional that only enables extensions or unrolls a loop. It makes
/// no difference which of its branches a compiler takes.
bool holds_only_hints(std::span<const Directive> directives) {
    for (const Directive& each : directives.subspan(1)) {
        const bool is_hint =
            each.name == "pragma" && starts_with_any(each.operand, {"OPENCL EXTENSION", "unroll"});
        if (each.follows_code || (!is_hint && !each.switches_branch()))
            return !each.follows_code && each.name == "endif";
    }
    return false;
}

/// As an `#if` would have it, but for any `!`.
std::string condition_of(const Directive& test) {
    return (test.name.ends_with("def") ? "defined " : "") + test.operand;
}

/// The parts of a source where the device's compiler may take another branch than libclang did.
///
/// A conditional is affected if its test names a doubtful macro, directly or through other macros.
/// So is each macro, type or constant that is defined inside such a conditional or in terms of
/// something affected. Conditionals in code that every compiler skips do not count.
class VendorCode {
public:
    /// Follows the macros whose doubt is at least `least`.
    VendorCode(const Unit& unit, const std::vector<Cursor>& declarations, const DeviceProfile& device,
               Doubt least)
        : text_(unit.source().text),
          device_(device),
          language_version_(unit.source().language_version),
          least_(least),
          directives_(outline_of(text_).directives),
          skipped_(unit.skipped_ranges()),
          has_hidden_input_(options_change_text({unit.source().options, {}})) {
        for (const Origin& origin : unit.source().map->origins()) file_guards_.insert(origin.guard);
        // libclang defines these, so plain code that uses them would be folded with the wrong values.
        for (const std::string_view word : words_in(text_)) {
            if (starts_with_any(word,
                                {"__clang", "__llvm", "__GNUC", "__SPIR", "__spir", "__VERSION__", "__has_"}))
                add_affected(word);
        }
        // An affected type can affect a macro that is defined before it, so this repeats until nothing is
        // added.
        size_t known = 0;
        do {
            known = affected_.size();
            read_directives();
            for (const Cursor& declaration : declarations) {
                const auto range = unit.range(declaration);
                if (declaration.kind() == CXCursor_FunctionDecl || !range || !affects(*range)) continue;
                add_affected(declaration.name());
                for (const Cursor& member : declaration.children()) {
                    if (member.kind() == CXCursor_EnumConstantDecl) add_affected(member.name());
                }
            }
        } while (known < affected_.size());
    }

    /// Whether `range` overlaps an affected conditional, or names something affected.
    bool affects(const TextRange& range) const {
        const auto next = std::ranges::upper_bound(conditionals_, range.begin, {}, &TextRange::end);
        if (next != conditionals_.end() && next->overlaps(range)) return true;
        return !affected_.empty() &&
               mentions_affected(without_comments(text_.substr(range.begin, range.end - range.begin)));
    }

    /// " (at k.cl:4:1)" for the conditional that affects `range`, or " (through TILE)" for a name in it.
    std::string cause_in(const TextRange& range, const Unit& unit) const {
        const auto next = std::ranges::upper_bound(conditionals_, range.begin, {}, &TextRange::end);
        if (next != conditionals_.end() && next->overlaps(range))
            return " (at " + unit.source().map->at_offset(next->begin, 1).where() + ")";
        const std::string code = without_comments(text_.substr(range.begin, range.end - range.begin));
        for (const std::string_view word : words_in(code)) {
            if (affected_.contains(word)) return fmt::format(" (through {})", word);
        }
        return "";
    }

    /// The compiler may read files or macros that are not in the text, and those can change any code.
    bool has_hidden_input() const { return has_hidden_input_; }
    /// The doubtful macros that some conditional tests.
    const std::set<std::string>& tested() const { return tested_; }

private:
    using Names = std::set<std::string, std::less<>>;

    void read_directives() {
        conditionals_.clear();
        own_macros_.clear();
        users_.clear();
        std::vector<const Directive*> open;
        // How many conditionals were open when the affected one began; 0 outside any.
        size_t affected_depth = 0;
        for (size_t at = 0; at < directives_.size(); ++at) {
            const Directive& directive = directives_[at];
            if (directive.opens_branch() && holds_only_hints(std::span(directives_).subspan(at))) {
                while (directives_[at].name != "endif") ++at;
                continue;
            }
            if (directive.opens_branch()) open.push_back(&directive);
            const bool is_test = (directive.opens_branch() || directive.switches_branch()) && !open.empty();
            if (directive.name == "endif" && !open.empty()) {
                if (affected_depth == open.size()) {
                    conditionals_.back().end = directive.end;
                    affected_depth = 0;
                }
                open.pop_back();
                continue;
            }
            if (affected_depth == 0 && is_skipped(directive, is_test ? *open.back() : directive)) continue;
            if (tests_own_macro(at) && !mentions_affected(directive.operand)) continue;
            if (!is_test) {
                read_definition(directive, affected_depth > 0);
            } else if (Names seen; tests_driver(condition_of(directive), seen) && affected_depth == 0) {
                conditionals_.push_back(
                    {static_cast<uint32_t>(directive.begin), static_cast<uint32_t>(text_.size())});
                affected_depth = open.size();
            }
        }
    }

    /// Whether the directive `at` starts an `#ifndef X`, `#define X` in which X is the source's own, though
    /// its name is doubtful. That is an include guard, known by its ending or by enclosing a whole file,
    /// or a default such as `#define real float`, which nobody gives to a built-in function.
    bool tests_own_macro(size_t at) const {
        const auto rest = std::span(directives_).subspan(at);
        const std::string_view macro = guarded_macro(rest);
        if (macro.empty() || is_extension_name(macro)) return false;
        const std::string_view value = std::string_view(rest[1].operand).substr(macro.size());
        const bool is_default = is_lower_case(macro) && rest[2].name == "endif" && value.starts_with(' ');
        if (is_default && doubt_about(macro, device_, language_version_) == Doubt::slight) return true;
        if (!is_one_of(trimmed(value), {"", "1"})) return false;
        const std::string name = lower_case(macro.substr(0, macro.find_last_not_of('_') + 1));
        return file_guards_.contains(macro) ||
               is_one_of(name.substr(name.rfind('_') + 1),
                         {"h", "hpp", "cl", "clh", "inc", "included", "guard", "defined"});
    }

    /// Adds `name`, and the macros that use it at any depth.
    void add_affected(std::string_view name) {
        for (std::vector<std::string_view> pending{name}; !pending.empty();) {
            const std::string_view next = pending.back();
            pending.pop_back();
            if (!affected_.emplace(next).second) continue;
            for (auto [user, end] = users_.equal_range(next); user != end; ++user)
                pending.push_back(user->second);
        }
    }

    void read_definition(const Directive& directive, bool is_affected) {
        has_hidden_input_ |= directive.reads_file();
        const std::string_view name = leading_word(directive.operand);
        if (directive.name == "pragma" && name.ends_with("_macro")) {
            // `push_macro` and `pop_macro` are not followed.
            add_affected(words_in(directive.operand).back());
        } else if (directive.name == "define" || directive.name == "undef") {
            if (is_affected || mentions_affected(directive.operand)) add_affected(name);
            own_macros_[name] = std::string_view(directive.operand).substr(name.size());
            for (const std::string_view word : words_in(own_macros_[name])) users_.emplace(word, name);
        }
    }

    /// Whether libclang never evaluated `directive`. A skipped range that starts at `opener` does not
    /// count, since the tests of that conditional were still evaluated.
    bool is_skipped(const Directive& directive, const Directive& opener) const {
        const auto range = std::ranges::upper_bound(skipped_, directive.begin, {}, &TextRange::end);
        if (range == skipped_.end() || range->begin >= directive.end) return false;
        return range->begin < opener.begin || range->begin >= opener.end;
    }

    /// Whether `condition` depends on a doubtful macro, once the source's own macros are expanded.
    /// `seen` holds the names that need no further look: macros being expanded, and their parameters.
    bool tests_driver(std::string_view condition, Names& seen) {
        bool depends = false;
        std::string_view previous;
        for (const std::string_view word : words_in(condition)) {
            const bool is_expanded = std::exchange(previous, word) != "defined";
            if (seen.contains(word)) continue;
            depends |= affected_.contains(word);
            if (!is_expanded && own_macros_.contains(word)) continue;
            seen.emplace(word);
            if (const auto own = own_macros_.find(word); own != own_macros_.end()) {
                const std::string_view text = own->second;
                const std::string_view parameters =
                    text.substr(0, text.starts_with('(') ? text.find(')') : 0);
                Names added;
                for (const std::string_view parameter : words_in(parameters)) {
                    if (seen.emplace(parameter).second) added.emplace(parameter);
                }
                depends |= tests_driver(text, seen);
                for (const std::string& parameter : added) seen.erase(parameter);
            } else if (const Doubt doubt = doubt_about(word, device_, language_version_); doubt >= least_) {
                depends = true;
                tested_.emplace(word);
                if (doubt == Doubt::full) add_affected(word);
            }
        }
        return depends;
    }

    bool mentions_affected(std::string_view text) const {
        return std::ranges::any_of(words_in(text),
                                   [&](std::string_view word) { return affected_.contains(word); });
    }

    std::string_view text_;
    const DeviceProfile& device_;
    unsigned language_version_;
    Doubt least_;
    std::vector<Directive> directives_;
    std::vector<TextRange> skipped_;
    /// What the source has defined or undefined up to the directive being read, with the replacement text.
    std::map<std::string_view, std::string_view> own_macros_;
    /// From each word to the macros whose text has it.
    std::multimap<std::string_view, std::string_view> users_;
    Names file_guards_;
    /// The affected ones, in order, without those that are inside another.
    std::vector<TextRange> conditionals_;
    Names affected_;
    std::set<std::string> tested_;
    bool has_hidden_input_ = false;
};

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

/// The functions, each under the offset at which its body ends.
using Bodies = std::map<uint32_t, Cursor>;

Bodies bodies_among(const Unit& unit, const std::vector<Cursor>& declarations) {
    Bodies bodies;
    for (const Cursor& each : declarations) {
        const auto body = each.kind() == CXCursor_FunctionDecl ? unit.range(each.body()) : std::nullopt;
        if (body) bodies.emplace(body->end, each);
    }
    return bodies;
}

/// The function whose body holds `error`; null if there is none, or if the error may reach beyond it.
const Cursor* function_with(const ParseError& error, const Unit& unit, const Bodies& bodies) {
    // A brace that was never closed is reported at the end of the text, and has swallowed all up to there.
    if (error.fatal || !error.offset || *error.offset > unit.source().text.find_last_not_of(" \t\r\n"))
        return nullptr;
    const auto next = bodies.lower_bound(*error.offset);
    return next != bodies.end() && unit.range(next->second.body())->begin <= *error.offset ? &next->second
                                                                                           : nullptr;
}

/// Gives the functions that have errors in their bodies.
CursorMap<std::string> sort_errors(const Unit& unit, const std::vector<Cursor>& declarations,
                                   const DeviceProfile& device, const VendorCode& vendor_code,
                                   ProgramInfo& program) {
    CursorMap<std::string> broken;
    const Bodies bodies = bodies_among(unit, declarations);
    std::set<std::pair<SourcePtr, uint32_t>> excused_lines;
    for (const ParseError& error : unit.errors()) {
        const Span& place = error.diagnostic.span;
        const Cursor* function = function_with(error, unit, bodies);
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
        if (place && excused_lines.contains({place.file, place.line()})) continue;
        if (place && spares_declarations && (is_vendors || is_vendor_extension(error, device))) {
            if (excused_lines.empty())
                program.not_checked.push_back(fmt::format(
                    "the vendor's code at {}: only the device's compiler can read it", place.where()));
            excused_lines.emplace(place.file, place.line());
        } else if (program.errors.size() < max_compile_errors) {
            program.errors.push_back(error.diagnostic);
        }
    }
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
    for (const Cursor& kernel : kernels_among(declarations)) {
        const auto whole = unit.range(kernel);
        const auto body = unit.range(kernel.body());
        if (!whole || !body || body->begin <= whole->begin ||
            !doubtful_code.affects({whole->begin, body->begin}))
            continue;
        program.not_understood.push_back(fmt::format(
            "the signatures that depend on a macro that only the driver knows, such as that of '{}'",
            kernel.name()));
        break;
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
            doubts[function] =
                "depends on a macro that only the driver knows" + doubtful_code.cause_in(*range, unit);
        } else if (!program.declarations_intact) {
            doubts.try_emplace(function, "is in a program that libclang cannot compile");
        }
    }
    return doubts;
}

}  // namespace clpipe::reflection
