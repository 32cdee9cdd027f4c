#include "data/comparison/judge.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "data/scalars.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();

/// Numbers the values of a type in order. Both zeros get the same number.
template <typename T>
auto rank_of(T number) {
    if constexpr (std::is_integral_v<T>) {
        return number;
    } else {
        using Bits =
            std::conditional_t<sizeof(T) == 2, int16_t, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
        const auto bits = std::bit_cast<Bits>(number);
        return static_cast<Bits>(bits < 0 ? std::numeric_limits<Bits>::min() - bits : bits);
    }
}

/// How many values of the type lie from one to the other.
template <typename T>
uint64_t steps_between(T got, T wanted) {
    const auto a = rank_of(got);
    const auto b = rank_of(wanted);
    return a > b ? static_cast<uint64_t>(a) - static_cast<uint64_t>(b)
                 : static_cast<uint64_t>(b) - static_cast<uint64_t>(a);
}

template <typename T>
double gap_between(T got, T wanted) {
    if (std::is_integral_v<T>) return static_cast<double>(steps_between(got, wanted));
    const auto a = static_cast<double>(got);
    const auto b = static_cast<double>(wanted);
    const double gap = a == b ? 0 : std::abs(a - b);
    const double gap_of_nan = std::isnan(a) == std::isnan(b) ? 0 : infinite;
    return std::isnan(gap) ? gap_of_nan : gap;
}

/// 1 or 0. Loops vectorise only if the tests are joined by arithmetic rather than by branches.
template <typename T>
uint64_t is_too_far(T got, T wanted, const Tolerance& tolerance) {
    const double gap = gap_between(got, wanted);
    const uint64_t is_endless = gap == infinite ? 1 : 0;
    const uint64_t past_bound =
        gap > tolerance.abs + tolerance.rel * std::abs(static_cast<double>(wanted)) ? 1 : 0;
    const uint64_t past_ulp = steps_between(got, wanted) > tolerance.ulp ? 1 : 0;
    return is_endless | (past_bound & past_ulp);
}

}  // namespace

CLPIPE_VECTORISED bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted,
                             const Tolerance& tolerance, std::span<uint64_t> fails) {
    return with_scalar(scalar, [=]<typename T>(T) {
        uint64_t any = 0;
        for (size_t i = 0; i < fails.size(); ++i) {
            fails[i] = is_too_far(read_scalar<T>(got + i * sizeof(T)), read_scalar<T>(wanted + i * sizeof(T)),
                                  tolerance);
            any |= fails[i];
        }
        return any != 0;
    });
}

CLPIPE_VECTORISED void find_distances(Scalar scalar, const std::byte* got, const std::byte* wanted,
                                      std::span<double> distances) {
    with_scalar(scalar, [=]<typename T>(T) {
        for (size_t i = 0; i < distances.size(); ++i) {
            distances[i] =
                gap_between(read_scalar<T>(got + i * sizeof(T)), read_scalar<T>(wanted + i * sizeof(T)));
        }
    });
}

Mismatch measure(Scalar scalar, const std::byte* got, const std::byte* wanted) {
    Mismatch mismatch{0, "", load(scalar, got), load(scalar, wanted)};
    find_distances(scalar, got, wanted, {&mismatch.absolute, 1});
    const double size = std::abs(to_real(mismatch.wanted, {}));
    mismatch.relative = std::isfinite(size) ? mismatch.absolute / size : infinite;
    if (is_floating(scalar) && std::isfinite(size) && std::isfinite(to_real(mismatch.got, {}))) {
        mismatch.ulp = with_scalar(scalar, [=]<typename T>(T) {
            return steps_between(read_scalar<T>(got), read_scalar<T>(wanted));
        });
    }
    return mismatch;
}

}  // namespace clpipe
