#include "expr/lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

bool fits_in_list(const Composite& parts, unsigned depth, uint64_t& values) {
    values += parts.items.size();
    if (values > max_list_values || depth > max_list_depth) return false;
    for (const Value& item : parts.items) {
        if (item.parts() != nullptr && !fits_in_list(*item.parts(), depth + 1, values)) return false;
    }
    return true;
}

const Composite& common_form(std::span<const Value> arguments, const Span& span) {
    const Composite* form = nullptr;
    for (const Value& argument : arguments) {
        const Composite* parts = argument.parts();
        if (parts == nullptr) continue;
        if (form != nullptr && form->items.size() != parts->items.size())
            fail_with_lengths(form->items.size(), parts->items.size(), span);
        if (form != nullptr && form->names != parts->names) {
            fail(error("wrong-type", span, "the two sides do not have the same fields")
                     .help("pick one field of each, as in a.mass + b.mass"));
        }
        form = parts;
    }
    return *form;
}

Value cast_number(Scalar scalar, const Value& value, const Span& span) {
    std::array<std::byte, sizeof(uint64_t)> bytes{};
    const auto* real = std::get_if<double>(&value.data);
    const bool cuts = real != nullptr && !is_floating(scalar);
    store(cuts ? Value::real(std::trunc(*real)) : value, scalar, bytes.data(), span);
    return load(scalar, bytes.data());
}

Value cast_vector(const Type& type, std::span<const Value> arguments, const Span& span) {
    Composite lanes{type, {}, {}};
    for (const Value& argument : arguments) {
        for_each_leaf(argument, [&](const Value& lane) {
            lanes.items.push_back(cast_number(type->scalar, lane, span));
        });
    }
    if (lanes.items.size() == 1) lanes.items.assign(type->count, Value(lanes.items[0]));
    if (lanes.items.size() != type->count) {
        fail(error("wrong-count", span,
                   fmt::format("{} takes {} values, but this has {}", type->name, type->count,
                               lanes.items.size()))
                 .help("give one value for each lane, or a single one for all"));
    }
    return Value::composite(std::move(lanes));
}

Value cast_aggregate(const Type& type, std::span<const Value> arguments, const Span& span) {
    if (unshareable_part(type) || type->size > max_list_values) {
        fail(
            error("wrong-type", span, fmt::format("an expression cannot make a value of type {}", type->name))
                .help(fmt::format("use a type of at most {} bytes with no pointer, bool or size_t in it",
                                  max_list_values)));
    }
    std::vector<std::byte> bytes(type->size);
    const Value whole = arguments.size() == 1
                            ? arguments[0]
                            : Value::composite({nullptr, {arguments.begin(), arguments.end()}, {}});
    store(whole, *type, bytes.data(), span);
    return load(type, bytes.data());
}

}  // namespace

void fail_with_lengths(uint64_t first, uint64_t second, const Span& span) {
    fail(error("wrong-count", span,
               fmt::format("one side has {}, but the other has {}", counted(first, "value"), second))
             .help("lists and vectors combine item by item, so give both the same length"));
}

Value make_list(Composite parts, const Span& span) {
    uint64_t values = 0;
    if (!fits_in_list(parts, 1, values)) {
        fail(error("expression-too-large", span,
                   fmt::format("this list is past the limit of {} values or {} levels", max_list_values,
                               max_list_depth))
                 .help("keep bulk data in a buffer"));
    }
    return Value::composite(std::move(parts));
}

Value map_items(std::span<const Value> arguments, const Span& span, const ItemOperation& operation) {
    const Composite& form = common_form(arguments, span);
    Composite result{nullptr, {}, form.names};
    result.items.reserve(form.items.size());
    std::vector<Value> items(arguments.begin(), arguments.end());
    uint64_t values = 0;
    for (size_t i = 0; i < form.items.size() && values <= max_list_values; ++i) {
        for (size_t k = 0; k < arguments.size(); ++k) {
            if (const Composite* parts = arguments[k].parts()) items[k] = parts->items[i];
        }
        result.items.push_back(operation(items));
        if (const Composite* inner = result.items.back().parts()) fits_in_list(*inner, 1, values);
    }
    return make_list(std::move(result), span);
}

std::optional<size_t> item_named(std::string_view name, const std::vector<std::string>& names, size_t count) {
    if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
    const Type bytes = names.empty() ? numeric_type(Scalar::u8, count) : nullptr;
    const std::optional<Member> lane = bytes ? member_of({bytes}, name) : std::nullopt;
    return lane ? std::optional(lane->offset) : std::nullopt;
}

Value cast_value(const Type& type, std::span<const Value> arguments, const Span& span) {
    if (!std::all_of(arguments.begin(), arguments.end(), [](const Value& each) { return each.known(); }))
        return {};
    if (type->kind == TypeInfo::Kind::vector) return cast_vector(type, arguments, span);
    if (type->kind != TypeInfo::Kind::scalar) return cast_aggregate(type, arguments, span);
    if (arguments.size() != 1) {
        fail(error("wrong-count", span,
                   fmt::format("{} takes 1 value, but this has {}", type->name, arguments.size()))
                 .help("a vector type has its width in its name, as in float2(1, 2)"));
    }
    if (arguments[0].parts() == nullptr) return cast_number(type->scalar, arguments[0], span);
    return map_items(arguments, span,
                     [&](std::span<const Value> items) { return cast_value(type, items, span); });
}

Type same_bits_type(const TypeInfo& from, const Type& to, const Span& span) {
    if (from.is_numeric() && from.size == to->size) return to;
    if (from.is_numeric() && to->kind == TypeInfo::Kind::scalar && size_of(from.scalar) == to->size)
        return numeric_type(to->scalar, from.count);
    fail(error("wrong-type", span,
               fmt::format("as_{}() needs numbers of {}, but this is {}", to->name, counted(to->size, "byte"),
                           from.name))
             .help(fmt::format("cast it to a type of that size first; to keep the value, write {}(x)",
                               to->name)));
}

Scalar computed_scalar(bool is_real, bool is_negative, size_t size) {
    if (is_real) return size == 2 ? Scalar::f16 : size == 4 ? Scalar::f32 : Scalar::f64;
    if (is_negative)
        return size == 1 ? Scalar::i8 : size == 2 ? Scalar::i16 : size == 4 ? Scalar::i32 : Scalar::i64;
    return size == 1 ? Scalar::u8 : size == 2 ? Scalar::u16 : size == 4 ? Scalar::u32 : Scalar::u64;
}

Value same_bits(const Type& to, const Value& value, const Span& span) {
    if (!value.known()) return {};
    Type from = type_of(value);
    if (!from && value.parts() != nullptr) {
        // Arithmetic on a vector gives a plain list.
        const Type each = to->element && value.parts()->items.size() == to->count ? to->element : to;
        return map_items({&value, 1}, span,
                         [&](std::span<const Value> items) { return same_bits(each, items[0], span); });
    }
    if (!from)
        from = numeric_type(computed_scalar(!exact_integer(value), to_real(value, span) < 0, to->size));
    const Type result = same_bits_type(*from, to, span);
    std::vector<std::byte> bytes(from->size);
    store(value, *from, bytes.data(), span);
    return load(result, bytes.data());
}

}  // namespace clpipe
