#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "types/array.hpp"

// Integers as sums of variables, such as `8 * y + x - 1`, and the values that the variables can have
// together. Factors and bounds are kept below 2^56, so that no sum of their products overflows an `Int`.

namespace clpipe::reflection {

/// Both ends are in it.
struct Interval {
    Int low = 0;
    Int high = 0;

    bool is_small() const { return low > -(Int{1} << 56) && high < (Int{1} << 56); }
    bool holds(const Interval& other) const { return low <= other.low && other.high <= high; }
};

using Variable = uint32_t;

struct LinearForm {
    struct Term {
        Variable variable = 0;
        Int factor = 0;

        bool operator==(const Term&) const = default;
    };

    Int constant = 0;
    /// In the order of their variables, none with a factor of 0.
    std::vector<Term> terms;

    static LinearForm of(Variable variable) { return {0, {{variable, 1}}}; }
    bool operator==(const LinearForm&) const = default;
    bool is_small() const;
    Int factor_of(Variable variable) const;
    /// This plus `scale` times `other`.
    LinearForm plus(const LinearForm& other, Int scale = 1) const;
};

/// A set of values for the variables. Each operation may leave it larger than it need be, never smaller.
class Domain {
public:
    /// Variables are numbered by the caller, so that two domains never give one number two meanings.
    void declare(Variable variable, const Interval& values);
    const Interval& values_of(Variable variable) const { return variables_[variable]; }
    Interval bounds_of(const LinearForm& form) const;
    /// Keeps the values for which `form` is at most 0. False when none are left.
    bool require_at_most_zero(const LinearForm& form);
    /// Adds the values of `other`.
    void join(const Domain& other);

    /// The bytes from each value of `form` up to `width` after it, within `[0, size)`. The stretches after
    /// the first `most_exact` are given as one.
    std::vector<Range> stretches_of(const LinearForm& form, uint64_t width, uint64_t size,
                                    size_t most_exact) const;

private:
    Interval box_bounds_of(const LinearForm& form) const;

    std::vector<Interval> variables_;
    /// Each is at most 0, and has several variables.
    std::vector<LinearForm> limits_;
};

}  // namespace clpipe::reflection
