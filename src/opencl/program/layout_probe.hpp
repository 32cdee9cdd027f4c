#pragma once

#include "opencl/program/compiler.hpp"

namespace clpipe {

/// Asks the device's compiler for the size and the field offsets of each struct that the host shares
/// with the kernels of a program, and reports those that differ from what libclang found.
void confirm_layouts(Device::Handles& device, const Compiler& compiler, const Pipeline& pipeline,
                     uint32_t program, Diagnostics& diagnostics);

}  // namespace clpipe
