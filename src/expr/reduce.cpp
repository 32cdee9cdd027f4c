#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/diagnostic.hpp"
#include "expr/functions.hpp"
#include "expr/lanes.hpp"
#include "types/half.hpp"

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

/// Where the scalars of one member lie within an element.
struct ScalarPlaces {
    const HostArray& array;
    std::vector<uint64_t> offsets;
};

template <typename Stored, typename Visit>
void for_each_stored(const ScalarPlaces& places, const Visit& visit) {
    const uint64_t stride = places.array.layout.type->size;
    const std::byte* element = places.array.data();
    for (uint64_t left = places.array.layout.count(); left > 0; --left, element += stride) {
        for (const uint64_t offset : places.offsets) {
            Stored number;
            std::memcpy(&number, element + offset, sizeof number);
            visit(number);
        }
    }
}

template <typename Stored>
Summary summarize_integers(const ScalarPlaces& places, Scalar scalar) {
    Stored least = std::numeric_limits<Stored>::max();
    Stored greatest = std::numeric_limits<Stored>::min();
    Int total = 0;
    uint64_t nonzero = 0;
    for_each_stored<Stored>(places, [&](Stored number) {
        total += number;
        nonzero += number != 0 ? 1 : 0;
        least = std::min(least, number);
        greatest = std::max(greatest, number);
    });
    return {0, nonzero, 0, total, {}, {Int{least}, scalar}, {Int{greatest}, scalar}};
}

double widened(uint16_t half_bits) {
    return from_half(half_bits);
}

double widened(double number) {
    return number;
}

template <typename Stored>
Summary summarize_reals(const ScalarPlaces& places, Scalar scalar) {
    double least = std::numeric_limits<double>::infinity();
    double greatest = -least;
    CompensatedSum total;
    uint64_t nonzero = 0;
    uint64_t nans = 0;
    for_each_stored<Stored>(places, [&](Stored stored) {
        const double number = widened(stored);
        total.add(number);
        nonzero += number != 0 ? 1 : 0;
        nans += std::isnan(number) ? 1 : 0;
        least = std::min(least, number);
        greatest = std::max(greatest, number);
    });
    if (nans > 0) least = greatest = std::numeric_limits<double>::quiet_NaN();
    return {0, nonzero, nans, 0, total, {least, scalar}, {greatest, scalar}};
}

Summary summarize(const ScalarPlaces& places, Scalar scalar) {
    switch (scalar) {
        case Scalar::i8: return summarize_integers<int8_t>(places, scalar);
        case Scalar::u8: return summarize_integers<uint8_t>(places, scalar);
        case Scalar::i16: return summarize_integers<int16_t>(places, scalar);
        case Scalar::u16: return summarize_integers<uint16_t>(places, scalar);
        case Scalar::i32: return summarize_integers<int32_t>(places, scalar);
        case Scalar::u32: return summarize_integers<uint32_t>(places, scalar);
        case Scalar::i64: return summarize_integers<int64_t>(places, scalar);
        case Scalar::u64: return summarize_integers<uint64_t>(places, scalar);
        case Scalar::f16: return summarize_reals<uint16_t>(places, scalar);
        case Scalar::f32: return summarize_reals<float>(places, scalar);
        case Scalar::f64: break;
    }
    return summarize_reals<double>(places, scalar);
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
                .help("`==` between two lists gives one answer; count the equal lanes with sum(a - b == 0)"));
    }
    Summary summary;
    for_each_leaf(value, [&](const Value& number) { add_to_summary(summary, number, span); });
    return result_of(function, summary, span);
}

Value reduce_array(const Function& function, const HostArray& array, const Member& member, const Span& span) {
    const std::vector<Member> leaves = leaves_of(member.type);
    ScalarPlaces places{array, {}};
    for (const Member& leaf : leaves) places.offsets.push_back(member.offset + leaf.offset);
    Summary summary = leaves.empty() ? Summary{} : summarize(places, leaves[0].type->scalar);
    summary.count = array.layout.count() * leaves.size();
    return result_of(function, summary, span);
}

}  // namespace clpipe
