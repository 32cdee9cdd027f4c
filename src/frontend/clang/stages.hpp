#pragma once

#include <string>
#include <vector>

#include "frontend/clang/dialect.hpp"
#include "kernel/kernel_info.hpp"

// The stages that fill in a `ProgramInfo`, in the order in which they run.
namespace clpipe::reflection {

/// Parses `source` for `device`, but with the optional features that it cannot do without. Those go
/// to the `missing_features` of `program`, or to `not_checked` if the profile does not say.
Unit parse_with_needed_features(const ProgramSource& source, const DeviceProfile& device,
                                ProgramInfo& program);

/// Decides how much of what libclang read also holds for the device's compiler. Fills in `errors` and
/// `declarations_intact`; errors in a vendor's own code go to `not_checked` instead. Gives the functions
/// whose code may not be what the device runs, each with the reason.
CursorMap<std::string> judge_reading(const Unit& unit, const std::vector<Cursor>& declarations,
                                     const DeviceProfile& device, ProgramInfo& program);

/// Fills in the types, the static data and the kernels, and gives each kernel's definition. A kernel's
/// usage and effects are the most that its code could have; the IR narrows them later.
std::vector<Cursor> read_declarations(const Unit& unit, const std::vector<Cursor>& declarations,
                                      const CursorMap<std::string>& doubts, ProgramInfo& program);

/// Adds recursion, and the functions that are called but never defined. `kernels` are their definitions.
void find_faults_in_calls(const Unit& unit, const std::vector<Cursor>& kernels,
                          const CursorMap<std::string>& doubts, ProgramInfo& program);

/// Adds to the `leeways` of `program` where its text can be edited, and what forbids that.
void find_edit_points(const Unit& unit, const std::vector<Cursor>& declarations,
                      const std::vector<Cursor>& kernels, ProgramInfo& program);

/// Adds the needs that clang does not enforce: atomic orders and scopes, 64-bit integers on an embedded
/// device, and images before OpenCL C 3.0.
void find_unenforced_features(const Unit& unit, const std::vector<Cursor>& declarations,
                              const DeviceProfile& device, ProgramInfo& program);

/// For C and C++, in place of all the stages above.
ProgramInfo read_host_program(const ProgramSource& source);

// What the stages share.

/// Adds `use` to `missing_features` or `not_checked`, unless the device has it or it is there already.
void record_need(const FeatureUse& use, const DeviceProfile& device, ProgramInfo& program);

/// The definitions of the kernels that `declarations` declare.
std::vector<Cursor> kernels_among(const std::vector<Cursor>& declarations);

}  // namespace clpipe::reflection
