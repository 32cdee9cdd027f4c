#pragma once

#include "frontend/clang/dialect.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::reflection {

/// Parses `source` for `device`, but with the optional features that it cannot do without. Those go
/// to the `missing_features` of `program`, or to `not_checked` if the profile does not say.
Unit parse_with_needed_features(const ProgramSource& source, const DeviceProfile& device,
                                ProgramInfo& program);

/// Adds the needs that clang does not enforce: atomic orders and scopes, 64-bit integers on an embedded
/// device, and images before OpenCL C 3.0.
void find_unenforced_features(const Unit& unit, const std::vector<Cursor>& declarations,
                              const DeviceProfile& device, ProgramInfo& program);

/// Adds `use` to `missing_features` or `not_checked`, unless the device has it or it is there already.
void record_need(const FeatureUse& use, const DeviceProfile& device, ProgramInfo& program);

/// Whether the error may only mean that libclang does not know the device's own extensions.
bool is_vendor_extension(const ParseError& error, const DeviceProfile& device);

}  // namespace clpipe::reflection
