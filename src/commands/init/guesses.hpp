#pragma once

#include <string>
#include <string_view>

#include "commands/init/starter.hpp"

namespace clpipe {

/// A plausible value for an integer called `name`: `n` for a size, 0 for an offset, or a small count.
Amount guess_integer(std::string_view name, Scalar scalar);
/// The same for any value, as YAML.
std::string guess_value(std::string_view name, const TypeInfo& type);
/// Seeded data, as YAML. Integers stay below `n`, since they may be indices, and above 0, since they may
/// divide.
std::string guess_data(const Type& type, uint64_t n, unsigned& next_seed);

/// The axes that `kernel` uses, from 1 to 3.
unsigned guess_dimensions(const KernelInfo& kernel, const ProgramInfo& program);

}  // namespace clpipe
