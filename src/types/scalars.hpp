#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "types/type.hpp"

// Compiles a loop once for each generation of vector instructions, and picks one at load time.
// Such a function must not throw.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    defined(__OPTIMIZE__)
#define CLPIPE_VECTORISED \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CLPIPE_VECTORISED
#endif

namespace clpipe {

/// Lets templates treat `half` like the other scalars.
struct Half {
    uint16_t bits;

    Half() = default;
    /// Rounds to nearest, ties to even.
    explicit Half(double number);
    explicit operator double() const;
};

/// Calls `work` with a value of the C++ type that stands for `scalar`.
template <typename Work>
auto with_scalar(Scalar scalar, const Work& work) {
    switch (scalar) {
        case Scalar::i8: return work(int8_t{});
        case Scalar::u8: return work(uint8_t{});
        case Scalar::i16: return work(int16_t{});
        case Scalar::u16: return work(uint16_t{});
        case Scalar::i32: return work(int32_t{});
        case Scalar::u32: return work(uint32_t{});
        case Scalar::i64: return work(int64_t{});
        case Scalar::u64: return work(uint64_t{});
        case Scalar::f16: return work(Half{});
        case Scalar::f32: return work(float{});
        case Scalar::f64: break;
    }
    return work(double{});
}

// Packed structs and files leave scalars unaligned.

template <typename T>
T read_scalar(const std::byte* bytes) {
    T number;
    std::memcpy(&number, bytes, sizeof number);
    return number;
}

template <typename T>
void write_scalar(std::byte* bytes, T number) {
    std::memcpy(bytes, &number, sizeof number);
}

}  // namespace clpipe
