#pragma once

#include <cstdint>

namespace clpipe {

/// Rounds to nearest, ties to even.
uint16_t to_half(double number);
float from_half(uint16_t bits);

}  // namespace clpipe
