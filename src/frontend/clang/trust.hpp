#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "frontend/clang/unit.hpp"
#include "frontend/source/directives.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::reflection {

/// Decides how much of what libclang read also holds for the device's compiler. Fills in `errors` and
/// `declarations_intact`; errors in a vendor's own code go to `not_checked` instead. Gives the functions
/// whose code may not be what the device runs, each with the reason.
CursorMap<std::string> judge_reading(const Unit& unit, const std::vector<Cursor>& declarations,
                                     const DeviceProfile& device, ProgramInfo& program);

/// How far the device's compiler may differ from libclang about a macro that the source does not set.
enum class Doubt {
    /// The specification and the profile settle it, or it is the user's own, such as `DEBUG`.
    none,
    /// It should be as libclang has it, but drivers take liberties: PoCL defines `cl_khr_int64`.
    slight,
    /// Nothing says what it is, as with `__NV_CL_C_VERSION` or `__linux__`.
    full,
};

/// The parts of a source where the device's compiler may take another branch than libclang did.
///
/// A conditional is affected if its test names a doubtful macro, directly or through other macros.
/// So is each macro, type or constant that is defined inside such a conditional or in terms of
/// something affected. Conditionals in code that every compiler skips do not count.
class VendorCode {
public:
    /// Follows the macros whose doubt is at least `least`.
    VendorCode(const Unit& unit, const std::vector<Cursor>& declarations, const DeviceProfile& device,
               Doubt least);

    /// Whether `range` overlaps an affected conditional, or names something affected.
    bool affects(const TextRange& range) const;
    /// The compiler may read files or macros that are not in the text, and those can change any code.
    bool has_hidden_input() const { return has_hidden_input_; }
    /// The doubtful macros that some conditional tests.
    const std::set<std::string>& tested() const { return tested_; }

private:
    using Names = std::set<std::string, std::less<>>;

    void read_directives();
    void read_definition(const Directive& directive, bool is_affected);
    bool is_skipped(const Directive& directive, const Directive& opener) const;
    bool tests_driver(std::string_view condition, Names& seen);
    bool mentions_affected(std::string_view text) const;

    std::string_view text_;
    const DeviceProfile& device_;
    unsigned language_version_;
    Doubt least_;
    std::vector<Directive> directives_;
    std::vector<TextRange> skipped_;
    /// What the source has defined or undefined up to the directive being read, with the replacement text.
    std::map<std::string, std::string, std::less<>> own_macros_;
    /// The affected ones, in order, without those that are inside another.
    std::vector<TextRange> conditionals_;
    Names affected_;
    std::set<std::string> tested_;
    bool has_hidden_input_ = false;
};

}  // namespace clpipe::reflection
