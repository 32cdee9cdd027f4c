#include "data/formula/block_ops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "expr/operators.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

template <typename In, typename Out, typename Operation>
void map_block(const In* left, const In* right, std::span<Out> out, const Operation& operation) {
    for (size_t i = 0; i < out.size(); ++i) out[i] = operation(left[i], right[i]);
}

/// `operation(left, right, result)` gives a negative number for trouble, which is cheap to gather.
template <typename Operation>
bool map_checked(const int64_t* left, const int64_t* right, std::span<int64_t> out,
                 const Operation& operation) {
    int64_t trouble = 0;
    for (size_t i = 0; i < out.size(); ++i) trouble |= operation(left[i], right[i], out[i]);
    return trouble >= 0;
}

/// The fewest bits that hold each of `numbers`; 64 if one is negative.
int width_of(const int64_t* numbers, size_t count) {
    uint64_t all = 0;
    for (size_t i = 0; i < count; ++i) all |= static_cast<uint64_t>(numbers[i]);
    return static_cast<int>(std::bit_width(all));
}

int64_t wrapping_add(int64_t a, int64_t b, int64_t& sum) {
    sum = static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    return (a ^ sum) & (b ^ sum);
}

int64_t wrapping_subtract(int64_t a, int64_t b, int64_t& difference) {
    difference = static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
    return (a ^ b) & (a ^ difference);
}

int64_t checked_shift(int64_t a, int64_t count, int64_t& shifted) {
    shifted = a << (count & 63);
    return (count & ~63) != 0 || shifted >> (count & 63) != a ? -1 : 0;
}

bool multiply_block(const int64_t* left, const int64_t* right, std::span<int64_t> out) {
    if (width_of(left, out.size()) + width_of(right, out.size()) < 64) {
        map_block(left, right, out, std::multiplies());
        return true;
    }
    return map_checked(left, right, out, [](int64_t a, int64_t b, int64_t& product) -> int64_t {
        return __builtin_mul_overflow(a, b, &product) ? -1 : 0;
    });
}

bool divide_block(bool remainder, const int64_t* left, const int64_t* right, std::span<int64_t> out) {
    constexpr int exact_width = 52;
    // Dividing doubles is several times faster, and up to this width it cuts to the same quotient.
    if (std::max(width_of(left, out.size()), width_of(right, out.size())) <= exact_width) {
        return map_checked(left, right, out, [=](int64_t a, int64_t b, int64_t& result) {
            const auto quotient =
                static_cast<int64_t>(static_cast<double>(a) / static_cast<double>(b == 0 ? 1 : b));
            result = remainder ? a - quotient * b : quotient;
            return b - 1;
        });
    }
    return map_checked(left, right, out, [=](int64_t a, int64_t b, int64_t& result) -> int64_t {
        if (b == 0 || a == INT64_MIN) return -1;
        const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
        result = remainder ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0);
        return 0;
    });
}

int64_t checked_power(int64_t base, int64_t exponent, int64_t& power) {
    const std::optional<Int> exact = integer_operation(Operator::power, base, exponent);
    power = static_cast<int64_t>(exact.value_or(0));
    return exact == Int{power} ? 0 : -1;
}

template <typename Number>
void compare_block_of(Operator op, const Number* left, const Number* right, std::span<int64_t> out) {
    if (op == Operator::greater || op == Operator::greater_equal) std::swap(left, right);
    switch (op) {
        case Operator::equal: return map_block(left, right, out, std::equal_to());
        case Operator::not_equal: return map_block(left, right, out, std::not_equal_to());
        case Operator::less:
        case Operator::greater: return map_block(left, right, out, std::less());
        default: return map_block(left, right, out, std::less_equal());
    }
}

template <typename Number>
void choose_block(const int64_t* test, const Number* yes, const Number* no, std::span<Number> out) {
    for (size_t i = 0; i < out.size(); ++i) {
        // Loading both lets the loop vectorise.
        const Number a = yes[i];
        const Number b = no[i];
        out[i] = test[i] != 0 ? a : b;
    }
}

}  // namespace

CLPIPE_VECTORISED bool apply_to_integers(Operator op, const int64_t* left, const int64_t* right,
                                         std::span<int64_t> out) {
    switch (op) {
        case Operator::add: return map_checked(left, right, out, wrapping_add);
        case Operator::subtract: return map_checked(left, right, out, wrapping_subtract);
        case Operator::multiply: return multiply_block(left, right, out);
        case Operator::floor_divide:
        case Operator::modulo: return divide_block(op == Operator::modulo, left, right, out);
        case Operator::shift_left: return map_checked(left, right, out, checked_shift);
        case Operator::shift_right:
            return map_checked(left, right, out, [](int64_t a, int64_t count, int64_t& shifted) {
                shifted = a >> std::clamp<int64_t>(count, 0, 63);
                return count;
            });
        case Operator::bit_and: map_block(left, right, out, std::bit_and()); return true;
        case Operator::bit_or: map_block(left, right, out, std::bit_or()); return true;
        case Operator::bit_xor: map_block(left, right, out, std::bit_xor()); return true;
        default: return map_checked(left, right, out, checked_power);
    }
}

CLPIPE_VECTORISED void apply_to_reals(Operator op, const double* left, const double* right,
                                      std::span<double> out) {
    switch (op) {
        case Operator::add: return map_block(left, right, out, std::plus());
        case Operator::subtract: return map_block(left, right, out, std::minus());
        case Operator::multiply: return map_block(left, right, out, std::multiplies());
        case Operator::divide: return map_block(left, right, out, std::divides());
        default:
            return map_block(left, right, out, [op](double a, double b) { return real_operation(op, a, b); });
    }
}

CLPIPE_VECTORISED void compare_integers(Operator op, const int64_t* left, const int64_t* right,
                                        std::span<int64_t> out) {
    compare_block_of(op, left, right, out);
}

CLPIPE_VECTORISED void compare_reals(Operator op, const double* left, const double* right,
                                     std::span<int64_t> out) {
    compare_block_of(op, left, right, out);
}

CLPIPE_VECTORISED void choose_integers(const int64_t* test, const int64_t* yes, const int64_t* no,
                                       std::span<int64_t> out) {
    choose_block(test, yes, no, out);
}

CLPIPE_VECTORISED void choose_reals(const int64_t* test, const double* yes, const double* no,
                                    std::span<double> out) {
    choose_block(test, yes, no, out);
}

CLPIPE_VECTORISED bool are_exact(std::span<const double> numbers) {
    constexpr auto negative_zero = std::bit_cast<uint64_t>(-0.0);
    uint64_t inexact = 0;
    for (const double number : numbers) {
        inexact |= std::abs(number) < 0x1p53 ? 0 : 1;
        inexact |= std::bit_cast<uint64_t>(number) == negative_zero ? 1 : 0;
    }
    return inexact == 0;
}

CLPIPE_VECTORISED bool are_below(std::span<const int64_t> indices, uint64_t extent) {
    uint64_t outside = 0;
    for (const int64_t index : indices) outside |= static_cast<uint64_t>(index) < extent ? 0 : 1;
    return outside == 0;
}

CLPIPE_VECTORISED bool are_consecutive(std::span<const int64_t> indices) {
    uint64_t differences = 0;
    for (size_t i = 0; i < indices.size(); ++i)
        differences |= static_cast<uint64_t>(indices[i]) ^ (indices[0] + i);
    return differences == 0;
}

CLPIPE_VECTORISED void count_indices(uint64_t first, uint64_t stride, uint64_t extent,
                                     std::span<int64_t> out) {
    uint64_t index = first / stride % extent;
    uint64_t run = stride == 1 ? extent - index : stride - first % stride;
    for (size_t done = 0; done < out.size(); run = stride == 1 ? extent : stride) {
        const size_t count = std::min(run, out.size() - done);
        const uint64_t step = stride == 1 ? 1 : 0;
        for (size_t i = 0; i < count; ++i) out[done + i] = static_cast<int64_t>(index + i * step);
        done += count;
        index = stride == 1 || index + 1 == extent ? 0 : index + 1;
    }
}

}  // namespace clpipe
