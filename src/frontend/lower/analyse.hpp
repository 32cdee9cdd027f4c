#pragma once

#include "frontend/lower/functions.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::reflection {

/// Adds to a kernel's signature what its code says: usage, image calls and the model of its accesses.
void analyse_kernel(const Unit& unit, FunctionLibrary& functions, const Cursor& kernel, unsigned address_bits,
                    const ProgramInfo& program, KernelInfo& info);

}  // namespace clpipe::reflection
