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
bool is_close(T got, T wanted, double abs, double rel, uint64_t ulp) {
    const auto a = static_cast<double>(got);
    const auto b = static_cast<double>(wanted);
    const uint64_t steps = steps_between(got, wanted);
    const double gap = std::is_integral_v<T> ? static_cast<double>(steps) : std::abs(a - b);
    const bool near = gap <= abs + rel * std::abs(b) || steps <= ulp;
    if constexpr (std::is_integral_v<T>) return near;
    const bool finite = std::abs(a) < infinite && std::abs(b) < infinite;
    return (near && finite) || a == b || (std::isnan(a) && std::isnan(b));
}

}  // namespace

CLPIPE_VECTORISED bool judge(Scalar scalar, const std::byte* got, const std::byte* wanted,
                             const Tolerance& tolerance, std::span<uint8_t> fails) {
    return with_scalar(scalar,
                       [=, abs = tolerance.abs, rel = tolerance.rel, ulp = tolerance.ulp]<typename T>(T) {
                           const auto passes = [=](size_t i) {
                               return is_close(read_scalar<T>(got + i * sizeof(T)),
                                               read_scalar<T>(wanted + i * sizeof(T)), abs, rel, ulp);
                           };
                           // Nearly every block passes, and a loop that only counts is the faster one.
                           uint64_t failing = 0;
                           for (size_t i = 0; i < fails.size(); ++i) failing += passes(i) ? 0 : 1;
                           for (size_t i = 0; failing > 0 && i < fails.size(); ++i)
                               fails[i] = passes(i) ? 0 : 1;
                           return failing > 0;
                       });
}

double distance_between(Scalar scalar, const std::byte* got, const std::byte* wanted) {
    return with_scalar(scalar, [=]<typename T>(T) {
        const auto a = read_scalar<T>(got);
        const auto b = read_scalar<T>(wanted);
        if (std::is_integral_v<T>) return static_cast<double>(steps_between(a, b));
        if (is_close(a, b, 0, 0, 0)) return 0.0;
        const double gap = std::abs(static_cast<double>(a) - static_cast<double>(b));
        return std::isnan(gap) ? infinite : gap;
    });
}

Mismatch measure(Scalar scalar, const std::byte* got, const std::byte* wanted) {
    Mismatch mismatch{0, "", load(scalar, got), load(scalar, wanted), distance_between(scalar, got, wanted)};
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
