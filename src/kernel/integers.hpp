#pragma once

#include "base/arithmetic.hpp"
#include "kernel/model.hpp"

namespace clpipe::reflection {

/// The low bits of `bits` as a value of `type`.
constexpr int64_t wrapped(uint64_t bits, IntegerType type) {
    const unsigned spare = 64 - type.bits;
    return type.is_signed ? static_cast<int64_t>(bits << spare) >> spare
                          : static_cast<int64_t>(bits << spare >> spare);
}

/// The number that a datum of `type` stands for.
constexpr Int exact(int64_t number, IntegerType type) {
    return type.is_signed ? Int{number} : Int{static_cast<uint64_t>(number)};
}

constexpr bool fits(Int number, IntegerType type) {
    return exact(wrapped(static_cast<uint64_t>(number), type), type) == number;
}

/// The result of an arithmetic instruction by the rules of OpenCL C. Where those leave it
/// undefined, as for a signed overflow, it is unknown.
Datum compute(const Instruction& instruction, const Datum& a, const Datum& b);

}  // namespace clpipe::reflection
