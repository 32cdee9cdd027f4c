#include "types/columns.hpp"

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "types/scalars.hpp"

namespace clpipe {
namespace {

/// Passes the usual stride as a constant, without which the loop in `work` would not vectorise.
template <typename T, typename Work>
auto with_stride(size_t stride, const Work& work) {
    return stride == sizeof(T) ? work(std::integral_constant<size_t, sizeof(T)>()) : work(stride);
}

/// Passes the size of a scalar as a constant, which makes a memcpy of it a single move.
template <typename Work>
void with_size(size_t size, const Work& work) {
    switch (size) {
        case 1: return work(std::integral_constant<size_t, 1>());
        case 2: return work(std::integral_constant<size_t, 2>());
        case 4: return work(std::integral_constant<size_t, 4>());
        case 8: return work(std::integral_constant<size_t, 8>());
        default: return work(size);
    }
}

template <typename T>
bool narrow(int64_t number, T& kept) {
    if constexpr (std::is_same_v<T, Half>) {
        kept = Half(static_cast<double>(number));
        return std::isfinite(static_cast<double>(kept));
    } else if constexpr (std::is_floating_point_v<T>) {
        kept = static_cast<T>(number);
        return true;
    } else {
        kept = static_cast<T>(number);  // NOLINT(bugprone-signed-char-misuse): these are numbers
        return static_cast<int64_t>(kept) == number && (std::is_signed_v<T> || number >= 0);
    }
}

template <typename T>
bool narrow(double number, T& kept) {
    if constexpr (std::is_integral_v<T>) {
        constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::min());
        constexpr double limit = 2 * static_cast<double>((std::numeric_limits<T>::max() >> 1) + 1);
        kept = static_cast<T>(number >= lowest && number < limit ? number : 0);
        return static_cast<double>(kept) == number;
    } else {
        constexpr double infinity = std::numeric_limits<double>::infinity();
        kept = static_cast<T>(number);
        return std::abs(static_cast<double>(kept)) != infinity || std::abs(number) == infinity;
    }
}

template <typename Number>
bool store_numbers(std::span<const Number> numbers, Column<std::byte> to) {
    return with_scalar(to.scalar, [=]<typename T>(T) {
        return with_stride<T>(to.stride, [=](auto stride) {
            const Number* in = numbers.data();
            std::byte* out = to.first;
            uint64_t misfits = 0;
            for (size_t i = 0, count = numbers.size(); i < count; ++i) {
                T kept;
                misfits |= narrow(in[i], kept) ? 0 : 1;
                write_scalar(out + i * stride, kept);
            }
            return misfits == 0;
        });
    });
}

template <typename Number, typename Place>
void load_numbers(Column<const std::byte> from, const Place& place, std::span<Number> numbers) {
    with_scalar(from.scalar, [=]<typename T>(T) {
        if constexpr (std::is_integral_v<T> || std::is_same_v<Number, double>) {
            with_stride<T>(from.stride, [=](auto stride) {
                for (size_t i = 0; i < numbers.size(); ++i) {
                    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers
                    numbers[i] = static_cast<Number>(read_scalar<T>(from.first + place(i) * stride));
                }
            });
        }
    });
}

bool fit_in_long(Scalar scalar, std::span<const int64_t> loaded) {
    return scalar != Scalar::u64 || std::ranges::all_of(loaded, [](int64_t number) { return number >= 0; });
}

}  // namespace

CLPIPE_VECTORISED bool load_column(Column<const std::byte> from, std::span<int64_t> numbers) {
    load_numbers(from, std::identity(), numbers);
    return fit_in_long(from.scalar, numbers);
}

CLPIPE_VECTORISED void load_column(Column<const std::byte> from, std::span<double> numbers) {
    load_numbers(from, std::identity(), numbers);
}

CLPIPE_VECTORISED bool load_column(Column<const std::byte> from, const int64_t* indices,
                                   std::span<int64_t> numbers) {
    load_numbers(
        from, [=](size_t i) { return indices[i]; }, numbers);
    return fit_in_long(from.scalar, numbers);
}

CLPIPE_VECTORISED void load_column(Column<const std::byte> from, const int64_t* indices,
                                   std::span<double> numbers) {
    load_numbers(
        from, [=](size_t i) { return indices[i]; }, numbers);
}

CLPIPE_VECTORISED bool store_column(std::span<const int64_t> numbers, Column<std::byte> to) {
    return store_numbers(numbers, to);
}

CLPIPE_VECTORISED bool store_column(std::span<const double> numbers, Column<std::byte> to) {
    return store_numbers(numbers, to);
}

CLPIPE_VECTORISED bool are_below(std::span<const int64_t> indices, uint64_t extent) {
    uint64_t outside = 0;
    for (const int64_t index : indices) outside |= static_cast<uint64_t>(index) < extent ? 0 : 1;
    return outside == 0;
}

void copy_strided(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride, size_t size,
                  size_t count) {
    with_size(size, [=](auto bytes) {
        for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
    });
}

}  // namespace clpipe
