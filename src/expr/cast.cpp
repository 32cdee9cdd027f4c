#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/diagnostic.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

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

}  // namespace clpipe
