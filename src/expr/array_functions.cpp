#include "expr/array_functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/diagnostic.hpp"
#include "base/parallel.hpp"
#include "base/words.hpp"
#include "expr/lists.hpp"
#include "expr/radix_sort.hpp"
#include "expr/reduce.hpp"
#include "types/convert.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

HostArray flat_array(Scalar scalar, uint64_t count, bool has_data = true) {
    const ArrayLayout layout{numeric_type(scalar), {count}};
    return has_data ? HostArray::allocate(layout) : HostArray{layout, nullptr};
}

HostArray listed_numbers(const Value& list, const Span& span) {
    Scalar scalar = Scalar::i64;
    std::vector<Value> numbers;
    for_each_leaf(list, [&](const Value& number) {
        const std::optional<Int> whole = exact_integer(number);
        if (!whole) scalar = Scalar::f64;
        if (scalar == Scalar::i64 && whole > Int{INT64_MAX}) scalar = Scalar::u64;
        numbers.push_back(number);
    });
    HostArray array = flat_array(scalar, numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) store(numbers[i], scalar, array.element(i), span);
    return array;
}

/// One axis of scalars. Nothing if not even their number is known.
std::optional<HostArray> flat_numbers(std::string_view function, const Value& value, const Span& span) {
    const Packed* list = value.packed();
    if (list == nullptr) {
        if (!value.known()) return std::nullopt;
        if (value.parts() != nullptr) return listed_numbers(value, span);
        fail(error("wrong-type", span,
                   fmt::format("{}() needs a buffer or a list, but this is {}", function, to_string(value))));
    }
    const HostArray& array = list->array;
    const Type& type = array.layout.type;
    check_reducible(function, *type, span);
    const std::vector<Member> leaves = leaves_of(type);
    const Type scalar = leaves.empty() ? numeric_type(Scalar::i64) : leaves[0].type;
    const ArrayLayout layout{scalar, {array.layout.count() * leaves.size()}};
    if (!array.storage || layout.bytes() == array.layout.bytes()) return HostArray{layout, array.storage};
    const HostArray flat = HostArray::allocate(layout);
    for (size_t i = 0; i < leaves.size(); ++i) {
        copy_strided(array.data() + leaves[i].offset, type->size, flat.element(i),
                     leaves.size() * scalar->size, scalar->size, array.layout.count());
    }
    return flat;
}

Column<const std::byte> column_of(const HostArray& array, uint64_t first) {
    return {array.layout.type->scalar, array.element(first), array.layout.type->size};
}

/// What sums of such numbers are kept in.
Scalar widened(const HostArray& numbers) {
    const Scalar scalar = numbers.layout.type->scalar;
    return is_floating(scalar) ? Scalar::f64 : scalar == Scalar::u64 ? Scalar::u64 : Scalar::i64;
}

/// Calls `work` with a value of the C++ type for a `widened` scalar.
template <typename Work>
void with_wide_scalar(Scalar scalar, const Work& work) {
    if (scalar == Scalar::f64) return work(double{});
    return scalar == Scalar::u64 ? work(uint64_t{}) : work(int64_t{});
}

template <typename Number>
void load_wide(const HostArray& array, Range elements, Number* out) {
    using Loaded = std::conditional_t<std::is_integral_v<Number>, int64_t, double>;
    load_column(column_of(array, elements.begin), std::span(reinterpret_cast<Loaded*>(out), elements.size()));
}

[[noreturn]] void fail_as_long_sum(std::string_view function, bool is_signed, const Span& span) {
    fail(error("integer-overflow", span,
               fmt::format("a sum in {}() does not fit in a {}", function, is_signed ? "long" : "ulong"))
             .help("compute in floating point with double(x)"));
}

template <typename Number>
Number checked_sum(Number total, Number term, std::string_view function, const Span& span) {
    if constexpr (std::is_floating_point_v<Number>) {
        return total + term;
    } else {
        if (__builtin_add_overflow(total, term, &total))
            fail_as_long_sum(function, std::is_signed_v<Number>, span);
        return total;
    }
}

/// The running sums of one block, after a total of `before`. Gives the last.
template <typename Number>
Number add_up(const HostArray& numbers, Range block, Number before, Number* out, const Span& span) {
    load_wide(numbers, block, out);
    for (Number& number : std::span(out, block.size()))
        number = before = checked_sum(before, number, "cumsum", span);
    return before;
}

template <typename Number>
std::vector<Number> totals_before_blocks(const HostArray& numbers, const Span& span) {
    const uint64_t count = numbers.layout.count();
    std::vector<Number> totals(divide_up(count, block_length) + 1);
    const auto block = [&](uint64_t i) {
        return Range{i * block_length, std::min((i + 1) * block_length, count)};
    };
    // Reals round by their order, and a block of 64-bit integers may overflow by itself.
    if (std::is_floating_point_v<Number> || numbers.layout.type->size == sizeof(Number)) {
        std::array<Number, block_length> scratch;
        for (uint64_t i = 0; i + 1 < totals.size(); ++i)
            totals[i + 1] = add_up(numbers, block(i), totals[i], scratch.data(), span);
        return totals;
    }
    constexpr uint64_t blocks_per_task = 256;
    parallel_for(divide_up(totals.size() - 1, blocks_per_task), core_count(), [&](uint64_t task) {
        std::array<Number, block_length> loaded;
        for (uint64_t i = task * blocks_per_task;
             i < std::min((task + 1) * blocks_per_task, totals.size() - 1); ++i) {
            load_wide(numbers, block(i), loaded.data());
            totals[i + 1] = std::accumulate(loaded.begin(), loaded.begin() + block(i).size(), Number());
        }
    });
    for (uint64_t i = 1; i < totals.size(); ++i)
        totals[i] = checked_sum(totals[i - 1], totals[i], "cumsum", span);
    return totals;
}

void load_bins(const HostArray& keys, Range block, uint64_t bins, int64_t* out, const Span& span) {
    const std::span<int64_t> indices(out, block.size());
    bool fit = false;
    if (is_floating(keys.layout.type->scalar)) {
        std::array<double, block_length> reals;
        load_wide(keys, block, reals.data());
        fit = store_column(std::span<const double>(reals.data(), block.size()),
                           {Scalar::i64, std::as_writable_bytes(indices).data(), sizeof *out});
    } else {
        fit = load_column(column_of(keys, block.begin), indices);
    }
    if (fit && are_below(indices, bins)) return;
    for (uint64_t i = block.begin; i < block.end; ++i) {
        const Int key = to_integer(load(keys.layout.type, keys.element(i)), span);
        if (key >= 0 && key < bins) continue;
        fail(error("bad-operand", span,
                   fmt::format("key number {} is {}, but there are {}", i, to_string(key),
                               counted(bins, "bin")))
                 .help("keys count from 0, and the second argument of bincount() is the number of bins"));
    }
}

uint64_t bin_count(const Value& value, const Span& span) {
    constexpr Int most_bins = Int{1} << 32;
    const Int bins = to_integer(value, span);
    if (bins >= 0 && bins <= most_bins) return static_cast<uint64_t>(bins);
    fail(error("bad-operand", span,
               fmt::format("bincount() takes from 0 to {} bins, but this is {}", to_string(most_bins),
                           to_string(bins))));
}

}  // namespace

Value sorted(std::span<const Value> arguments, const Span& span) {
    const std::optional<HostArray> numbers = flat_numbers("sort", arguments[0], span);
    if (!numbers) return {};
    return Value::array(numbers->storage ? radix_sorted(*numbers) : *numbers, span);
}

Value sorting_order(std::span<const Value> arguments, const Span& span) {
    const std::optional<HostArray> numbers = flat_numbers("argsort", arguments[0], span);
    if (!numbers) return {};
    return Value::array(
        numbers->storage ? radix_order(*numbers) : flat_array(Scalar::i64, numbers->layout.count(), false),
        span);
}

Value running_sums(std::span<const Value> arguments, const Span& span) {
    const std::optional<HostArray> numbers = flat_numbers("cumsum", arguments[0], span);
    if (!numbers) return {};
    const uint64_t count = numbers->layout.count();
    const HostArray sums = flat_array(widened(*numbers), count, numbers->storage != nullptr);
    with_wide_scalar(widened(*numbers), [&]<typename Number>(Number before) {
        for_each_piece({0, sums.storage ? count : 0}, block_length, [&](Range block) {
            before =
                add_up(*numbers, block, before, reinterpret_cast<Number*>(sums.element(block.begin)), span);
        });
    });
    return Value::array(sums, span);
}

std::optional<StreamedSums> stream_running_sums(const Value& list, const Span& span) {
    const std::optional<HostArray> numbers = flat_numbers("cumsum", list, span);
    if (!numbers) return std::nullopt;
    StreamedSums sums{{numeric_type(widened(*numbers)), numbers->layout.shape}};
    if (!numbers->storage) return sums;
    with_wide_scalar(widened(*numbers), [&]<typename Number>(Number) {
        std::vector<Number> starts = totals_before_blocks<Number>(*numbers, span);
        sums.produce = [all = *numbers, starts = std::move(starts), span](Range elements, std::byte* out) {
            std::array<Number, block_length> room;
            for_each_piece(
                {elements.begin / block_length * block_length, elements.end}, block_length, [&](Range block) {
                    add_up(all, block, starts[block.begin / block_length], room.data(), span);
                    const uint64_t first = std::max(block.begin, elements.begin);
                    std::memcpy(out + (first - elements.begin) * sizeof(Number),
                                room.data() + (first - block.begin), (block.end - first) * sizeof(Number));
                });
        };
    });
    return sums;
}

Value bin_totals(std::span<const Value> arguments, const Span& span) {
    const bool is_weighted = arguments.size() == 3;
    const std::optional<HostArray> keys = flat_numbers("bincount", arguments[0], span);
    const std::optional<HostArray> weights =
        is_weighted ? flat_numbers("bincount", arguments[2], span) : std::nullopt;
    if (keys && weights && keys->layout.count() != weights->layout.count()) {
        fail(error("wrong-count", span,
                   fmt::format("there are {}, but {}", counted(keys->layout.count(), "key"),
                               counted(weights->layout.count(), "weight")))
                 .help("give one weight for each key"));
    }
    if (is_unknown(arguments[1])) return {};
    const uint64_t bins = bin_count(arguments[1], span);
    const Scalar scalar = weights ? widened(*weights) : Scalar::i64;
    const bool has_data = keys && keys->storage && (!is_weighted || (weights && weights->storage));
    const HostArray totals = flat_array(scalar, bins, has_data);
    with_wide_scalar(scalar, [&]<typename Number>(Number) {
        auto* const out = reinterpret_cast<Number*>(totals.data());
        std::array<int64_t, block_length> indices;
        std::array<Number, block_length> terms;
        terms.fill(1);
        for_each_piece({0, has_data ? keys->layout.count() : 0}, block_length, [&](Range block) {
            load_bins(*keys, block, bins, indices.data(), span);
            if (weights) load_wide(*weights, block, terms.data());
            for (size_t i = 0; i < block.size(); ++i)
                out[indices[i]] = checked_sum(out[indices[i]], terms[i], "bincount", span);
        });
    });
    return Value::array(totals, span);
}

}  // namespace clpipe
