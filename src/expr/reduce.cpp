#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/diagnostic.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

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
    double result() const { return std::isfinite(total) ? total + lost : total; }
};

/// Everything that any reduction needs to know about some numbers.
struct Summary {
    uint64_t count = 0;
    /// A NaN counts in both.
    uint64_t nonzero = 0;
    uint64_t nans = 0;
    Int integer_sum = 0;
    std::optional<CompensatedSum> real_sum;
    Value least;
    Value greatest;
};

/// Of the scalars of type `T` that lie at `offsets` within each element.
template <typename T>
Summary summarize(const HostArray& array, const std::vector<uint64_t>& offsets, Scalar scalar) {
    constexpr bool is_whole = std::is_integral_v<T>;
    using Number = std::conditional_t<is_whole, T, double>;
    using Limits = std::numeric_limits<Number>;
    Number least = is_whole ? Limits::max() : Limits::infinity();
    Number greatest = is_whole ? Limits::min() : -Limits::infinity();
    Int integer_sum = 0;
    CompensatedSum real_sum;
    uint64_t nonzero = 0;
    uint64_t nans = 0;
    const uint64_t stride = array.layout.type->size;
    const std::byte* element = array.data();
    for (uint64_t left = array.layout.count(); left > 0; --left, element += stride) {
        for (const uint64_t offset : offsets) {
            const auto number = static_cast<Number>(read_scalar<T>(element + offset));
            if constexpr (is_whole) {
                integer_sum += number;
            } else {
                real_sum.add(number);
                nans += std::isnan(number) ? 1 : 0;
            }
            nonzero += number != 0 ? 1 : 0;
            least = std::min(least, number);
            greatest = std::max(greatest, number);
        }
    }
    const uint64_t count = array.layout.count() * offsets.size();
    if constexpr (is_whole) {
        return {count, nonzero, 0, integer_sum, {}, {Int{least}, scalar}, {Int{greatest}, scalar}};
    } else {
        if (nans > 0) least = greatest = Limits::quiet_NaN();
        return {count, nonzero, nans, 0, real_sum, {least, scalar}, {greatest, scalar}};
    }
}

void add_to_summary(Summary& summary, const Value& number, const Span& span) {
    static const Function& min = *find_function("min");
    static const Function& max = *find_function("max");
    summary.nonzero += to_boolean(number, span) ? 1 : 0;
    summary.nans += is_nan(number) ? 1 : 0;
    if (const auto whole = exact_integer(number)) {
        summary.integer_sum += *whole;
    } else {
        if (!summary.real_sum) summary.real_sum = CompensatedSum{};
        summary.real_sum->add(to_real(number, span));
    }
    const bool first = summary.count++ == 0;
    summary.least = first ? number : min.apply(std::array{summary.least, number}, span);
    summary.greatest = first ? number : max.apply(std::array{summary.greatest, number}, span);
}

Value result_of(const Function& function, const Summary& summary, const Span& span) {
    if (function.name == "any" || function.name == "all") {
        const bool is_any = function.name == "any";
        const bool settled = is_any ? summary.nonzero > summary.nans : summary.nonzero < summary.count;
        // As with `min` and `max`, a NaN must not hide in a check.
        return settled || summary.nans == 0 ? Value::boolean(settled == is_any) : summary.least;
    }
    const double total =
        static_cast<double>(summary.integer_sum) + summary.real_sum.value_or(CompensatedSum{}).result();
    if (function.name == "sum")
        return summary.real_sum ? Value::real(total) : checked_integer(summary.integer_sum, span);
    if (summary.count == 0) {
        fail(error("bad-operand", span,
                   fmt::format("{}() needs at least 1 value, but this has 0", function.name))
                 .help("guard it with if(len(x) > 0, ..., ...)"));
    }
    if (function.name == "mean") {
        return summary.real_sum ? Value::real(total / static_cast<double>(summary.count))
                                : true_quotient(summary.integer_sum, summary.count, span);
    }
    return function.name == "min" ? summary.least : summary.greatest;
}

}  // namespace

void check_reducible(const Function& function, const TypeInfo& type, const Span& span) {
    if (type.is_numeric()) return;
    if (type.element) return check_reducible(function, *type.element, span);
    fail(error("wrong-type", span,
               fmt::format("{}() needs numbers, but the elements are {}", function.name, type.name))
             .help(fmt::format("pick a field, as in {}(b.{})", function.name,
                               type.fields.empty() ? "mass" : type.fields[0].name)));
}

Value reduce_value(const Function& function, const Value& value, const Span& span) {
    if (!value.known()) return {};
    if (std::holds_alternative<bool>(value.data) && (function.name == "sum" || function.name == "mean")) {
        fail(
            error("wrong-type", span,
                  fmt::format("{}() needs a list, but this is one truth value", function.name))
                .help("`==` between two lists gives one answer; count the equal items with sum(a - b == 0)"));
    }
    Summary summary;
    for_each_leaf(value, [&](const Value& number) { add_to_summary(summary, number, span); });
    return result_of(function, summary, span);
}

Value reduce_array(const Function& function, const HostArray& array, const Member& member, const Span& span) {
    const std::vector<Member> leaves = leaves_of(member.type);
    if (leaves.empty()) return result_of(function, {}, span);
    std::vector<uint64_t> offsets;
    offsets.reserve(leaves.size());
    for (const Member& leaf : leaves) offsets.push_back(member.offset + leaf.offset);
    const Scalar scalar = leaves[0].type->scalar;
    const Summary summary =
        with_scalar(scalar, [&]<typename T>(T) { return summarize<T>(array, offsets, scalar); });
    return result_of(function, summary, span);
}

}  // namespace clpipe
