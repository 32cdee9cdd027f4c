#include "expr/reduce.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>

#include "base/diagnostic.hpp"
#include "base/parallel.hpp"
#include "expr/lists.hpp"
#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

/// Most blocks have none, and this is much faster than finding it.
template <typename Number>
CLPIPE_VECTORISED bool has_more_extreme(bool least, std::span<const Number> numbers, Number best) {
    uint64_t found = 0;
    for (const Number number : numbers) found |= is_more_extreme(least, number, best) ? 1 : 0;
    return found != 0;
}

template <typename Number>
CLPIPE_VECTORISED void count_truths(std::span<const Number> numbers, Summary& summary) {
    uint64_t nonzero = 0;
    uint64_t nans = 0;
    for (const Number number : numbers) {
        nonzero += number != 0 ? 1 : 0;
        if constexpr (std::is_floating_point_v<Number>) nans += std::isnan(number) ? 1 : 0;
    }
    summary.nonzero += nonzero;
    summary.nans += nans;
}

template <typename Number>
void add_block(std::span<const Number> numbers, Scalar scalar, Summary& summary) {
    constexpr bool is_whole = std::is_integral_v<Number>;
    using Wide = std::conditional_t<is_whole, Int, double>;
    if (tests_each(summary.wanted)) {
        count_truths(numbers, summary);
    } else if (adds_up(summary.wanted)) {
        if constexpr (is_whole) {
            Int sum = 0;
            for (const Number number : numbers) sum += number;
            summary.integer_sum += sum;
        } else {
            CompensatedSum sum = summary.real_sum.value_or(CompensatedSum{});
            for (const Number number : numbers) sum.add(number);
            summary.real_sum = sum;
        }
    } else {
        const bool least = seeks_least(summary.wanted);
        const Wide* best =
            summary.extreme.scalar == scalar ? std::get_if<Wide>(&summary.extreme.data) : nullptr;
        if (best == nullptr || has_more_extreme(least, numbers, static_cast<Number>(*best))) {
            size_t at = 0;
            for (size_t i = 1; i < numbers.size(); ++i) {
                if (is_more_extreme(least, numbers[i], numbers[at])) at = i;
            }
            return summary.merge(
                {.count = numbers.size(), .extreme = {Wide{numbers[at]}, scalar}, .extreme_at = at});
        }
    }
    summary.count += numbers.size();
}

/// The scalars at `leaves` in some elements, in their order.
void add_elements(const HostArray& array, Range elements, const Member& member,
                  const std::vector<Member>& leaves, Summary& summary) {
    const Scalar scalar = leaves[0].type->scalar;
    const size_t size = size_of(scalar);
    const size_t stride = array.layout.type->size;
    const std::byte* const first = array.element(elements.begin) + member.offset;
    if (leaves.size() == 1) return summary.add({scalar, first, stride}, elements.size());
    const uint64_t count = elements.size() * leaves.size();
    if (leaves.size() * size == stride) return summary.add({scalar, first, size}, count);
    std::vector<std::byte> gathered(count * size);
    for (size_t i = 0; i < leaves.size(); ++i)
        copy_strided(first + leaves[i].offset, stride, &gathered[i * size], leaves.size() * size, size,
                     elements.size());
    summary.add({scalar, gathered.data(), size}, count);
}

}  // namespace

double CompensatedSum::result() const {
    return std::isfinite(total) ? total + lost : total;
}

void Summary::add(const Value& value, const Span& span) {
    for_each_leaf(value, [&](const Value& number) {
        const double real = to_real(number, span);
        const std::optional<Int> whole = exact_integer(number);
        merge({.count = 1,
               .nonzero = real != 0 ? 1U : 0U,
               .nans = std::isnan(real) ? 1U : 0U,
               .integer_sum = whole.value_or(0),
               .real_sum = whole ? std::nullopt : std::optional(CompensatedSum{real}),
               .extreme = number});
    });
}

void Summary::add(Column<const std::byte> numbers, uint64_t length) {
    std::array<double, block_length> reals;
    std::array<int64_t, block_length> integers;
    for_each_piece({0, length}, block_length, [&](Range block) {
        const Column<const std::byte> from{numbers.scalar, numbers.first + block.begin * numbers.stride,
                                           numbers.stride};
        if (is_floating(from.scalar)) {
            load_column(from, std::span(reals).first(block.size()));
            return add_block<double>({reals.data(), block.size()}, from.scalar, *this);
        }
        load_column(from, std::span(integers).first(block.size()));
        if (from.scalar != Scalar::u64)
            return add_block<int64_t>({integers.data(), block.size()}, from.scalar, *this);
        add_block<uint64_t>({reinterpret_cast<const uint64_t*>(integers.data()), block.size()}, from.scalar,
                            *this);
    });
}

void Summary::merge(const Summary& later) {
    if (later.count > 0 && !adds_up(wanted) && !tests_each(wanted)) {
        const std::partial_ordering order =
            count == 0 ? std::partial_ordering::unordered : compare_numbers(extreme, later.extreme, {});
        if (!is_nan(extreme) && !(seeks_least(wanted) ? std::is_lteq(order) : std::is_gteq(order))) {
            extreme = later.extreme;
            extreme_at = count + later.extreme_at;
        }
    }
    count += later.count;
    nonzero += later.nonzero;
    nans += later.nans;
    integer_sum += later.integer_sum;
    if (!later.real_sum) return;
    if (!real_sum) real_sum = CompensatedSum{};
    real_sum->add(later.real_sum->total);
    real_sum->lost += later.real_sum->lost;
}

Value Summary::result(const Function& function, const Span& span) const {
    if (tests_each(wanted)) {
        const bool is_any = wanted == Reduction::any;
        const bool settled = is_any ? nonzero > nans : nonzero < count;
        // As with `min` and `max`, a NaN must not hide in a check.
        return settled || nans == 0 ? Value::boolean(settled == is_any)
                                    : Value::real(std::numeric_limits<double>::quiet_NaN());
    }
    const double total = static_cast<double>(integer_sum) + real_sum.value_or(CompensatedSum{}).result();
    if (wanted == Reduction::sum) return real_sum ? Value::real(total) : checked_integer(integer_sum, span);
    if (count == 0) {
        fail(error("bad-operand", span,
                   fmt::format("{}() needs at least 1 value, but this has 0", function.name))
                 .help("guard it with if(len(x) > 0, ..., ...)"));
    }
    if (wanted == Reduction::mean)
        return real_sum ? Value::real(total / static_cast<double>(count))
                        : true_quotient(integer_sum, count, span);
    return gives_position(wanted) ? Value::integer(extreme_at) : extreme;
}

void check_reducible(std::string_view function, const TypeInfo& type, const Span& span) {
    if (type.is_numeric()) return;
    if (type.element) return check_reducible(function, *type.element, span);
    fail(error("wrong-type", span,
               fmt::format("{}() needs numbers, but the elements are {}", function, type.name))
             .help(fmt::format("pick a field, as in {}(b.{})", function,
                               type.fields.empty() ? "mass" : type.fields[0].name)));
}

Value reduce_value(const Function& function, const Value& value, const Span& span) {
    if (const Packed* list = value.packed()) {
        const Type& type = list->array.layout.type;
        check_reducible(function.name, *type, span);
        return value.known() ? reduce_array(function, list->array, {type}, span) : Value{};
    }
    if (!value.known()) return {};
    if (std::holds_alternative<bool>(value.data) && adds_up(function.reduction)) {
        fail(error("wrong-type", span,
                   fmt::format("{}() needs a list, but this is one truth value", function.name))
                 .help("`==` between two lists gives one answer; count the equal items with sum(eq(a, b))"));
    }
    Summary summary{function.reduction};
    summary.add(value, span);
    return summary.result(function, span);
}

Value reduce_array(const Function& function, const HostArray& array, const Member& member, const Span& span) {
    constexpr uint64_t task_numbers = 1 << 18;
    Summary all{function.reduction};
    const std::vector<Member> leaves = leaves_of(member.type);
    if (leaves.empty()) return all.result(function, span);
    const uint64_t count = array.layout.count();
    const uint64_t length = divide_up(task_numbers, leaves.size());
    std::vector<Summary> parts(divide_up(count, length), all);
    parallel_for(parts.size(), parts.size() > 1 ? core_count() : 1, [&](uint64_t task) {
        add_elements(array, {task * length, std::min((task + 1) * length, count)}, member, leaves,
                     parts[task]);
    });
    for (const Summary& part : parts) all.merge(part);
    return all.result(function, span);
}

}  // namespace clpipe
