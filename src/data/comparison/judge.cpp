#include "data/comparison/judge.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();
/// No tolerance reaches from a NaN or an infinity to anything else.
constexpr double widest_gap = std::numeric_limits<double>::max();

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
    // Written as selections between finished values, which vectorise where branches would not.
    const double gap = std::abs(a - b);
    const double gap_of_nans = (std::isnan(a) ? 0 : infinite) + (std::isnan(b) ? 0 : infinite);
    const double undefined_gap = a == b ? 0 : gap_of_nans;
    return std::isnan(gap) ? undefined_gap : gap;
}

template <typename T>
bool judge_as(const std::byte* got, const std::byte* wanted, double abs, double rel, uint64_t ulp,
              std::span<uint64_t> fails) {
    uint64_t any = 0;
    for (size_t i = 0; i < fails.size(); ++i) {
        const auto a = read_scalar<T>(got + i * sizeof(T));
        const auto b = read_scalar<T>(wanted + i * sizeof(T));
        const double bound = abs + rel * std::abs(static_cast<double>(b));
        const double finite_bound = bound < widest_gap ? bound : widest_gap;
        fails[i] = gap_between(a, b) > (steps_between(a, b) <= ulp ? widest_gap : finite_bound) ? 1 : 0;
        any |= fails[i];
    }
    return any != 0;
}

template <typename T>
void find_distances_as(const std::byte* got, const std::byte* wanted, std::span<double> distances) {
    for (size_t i = 0; i < distances.size(); ++i) {
        distances[i] =
            gap_between(read_scalar<T>(got + i * sizeof(T)), read_scalar<T>(wanted + i * sizeof(T)));
    }
}

}  // namespace

CLPIPE_VECTORISED bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted,
                             const Tolerance& tolerance, std::span<uint64_t> fails) {
    return with_scalar(scalar, [&]<typename T>(T) {
        return judge_as<T>(got, wanted, tolerance.abs, tolerance.rel, tolerance.ulp, fails);
    });
}

CLPIPE_VECTORISED void find_distances(Scalar scalar, const std::byte* got, const std::byte* wanted,
                                      std::span<double> distances) {
    with_scalar(scalar, [&]<typename T>(T) { find_distances_as<T>(got, wanted, distances); });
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
