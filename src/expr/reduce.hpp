#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "expr/functions.hpp"
#include "types/columns.hpp"

namespace clpipe {

// A reduction takes in every lane of a vector. Integer sums are exact, and floating-point sums are
// compensated, so the order of the elements hardly matters. Large ones are cut into tasks in a way that does
// not depend on the number of cores, and so neither does the result.

/// Knuth's two-sum keeps what each addition rounds away.
struct CompensatedSum {
    double total = 0;
    double lost = 0;

    void add(double term) {
        const double next = total + term;
        const double taken = next - total;
        lost += (total - (next - taken)) + (term - taken);
        total = next;
    }
    double result() const;
};

constexpr bool adds_up(Reduction reduction) {
    return reduction == Reduction::sum || reduction == Reduction::mean;
}

constexpr bool tests_each(Reduction reduction) {
    return reduction == Reduction::any || reduction == Reduction::all;
}

constexpr bool seeks_least(Reduction reduction) {
    return reduction == Reduction::min || reduction == Reduction::argmin;
}

constexpr bool gives_position(Reduction reduction) {
    return reduction == Reduction::argmin || reduction == Reduction::argmax;
}

/// Whether `number` replaces `best`, which came before it. The first NaN wins, so that it cannot hide.
template <typename Number>
bool is_more_extreme(bool least, Number number, Number best) {
    const bool stays = least ? best <= number : best >= number;
    return !stays && best == best;  // NOLINT(misc-redundant-expression): false for a NaN
}

/// What one reduction needs to know about some numbers. The other fields stay as they are.
struct Summary {
    Reduction wanted = Reduction::sum;
    uint64_t count = 0;
    /// A NaN counts in both.
    uint64_t nonzero = 0;
    uint64_t nans = 0;
    Int integer_sum = 0;
    std::optional<CompensatedSum> real_sum;
    Value extreme;
    uint64_t extreme_at = 0;

    /// Every number in `value`, which is known.
    void add(const Value& value, const Span& span);
    void add(Column<const std::byte> numbers, uint64_t length);
    /// `later` is of numbers that come after these.
    void merge(const Summary& later);
    Value result(const Function& function, const Span& span) const;
};

// `function` is a reduction.

Value reduce_value(const Function& function, const Value& value, const Span& span);
Value reduce_array(const Function& function, const HostArray& array, const Member& member, const Span& span);

/// Fails unless `type` is made of numbers of one type, as a struct is not.
void check_reducible(std::string_view function, const TypeInfo& type, const Span& span);

}  // namespace clpipe
