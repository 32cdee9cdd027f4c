#include "types/convert.hpp"

#include <CL/cl_half.h>
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

static_assert(std::endian::native == std::endian::little, "integers are stored by their low bytes");

Diagnostic does_not_fit(const Value& value, Scalar scalar, const Span& span) {
    return error("value-does-not-fit", span,
                 fmt::format("{} does not fit in {}", to_string(value), name_of(scalar)));
}

void store_integer(const Value& value, Scalar scalar, std::byte* out, const Span& span) {
    const auto* real = std::get_if<double>(&value.data);
    if (real != nullptr && *real != std::floor(*real)) {
        fail(does_not_fit(value, scalar, span)
                 .help("it is not a whole number; round it with floor() or ceil()"));
    }
    const bool huge = real != nullptr && (*real < -0x1p63 || *real >= 0x1p64);
    const Int number = huge ? max_int + 1 : to_integer(value, span);
    if (number < lowest_of(scalar) || number > highest_of(scalar)) {
        fail(does_not_fit(value, scalar, span)
                 .help(fmt::format("use a wider type, or a value from {} to {}", to_string(lowest_of(scalar)),
                                   to_string(highest_of(scalar)))));
    }
    std::memcpy(out, &number, size_of(scalar));
}

void store_real(const Value& value, Scalar scalar, std::byte* out, const Span& span) {
    const double number = to_real(value, span);
    double kept = number;
    if (scalar == Scalar::f64) {
        write_scalar(out, number);
    } else if (scalar == Scalar::f32) {
        // Going through double would round a large integer twice.
        const auto* whole = std::get_if<Int>(&value.data);
        const float narrow = whole != nullptr ? static_cast<float>(*whole) : static_cast<float>(number);
        write_scalar(out, narrow);
        kept = narrow;
    } else {
        const Half narrow(number);
        write_scalar(out, narrow);
        kept = static_cast<double>(narrow);
    }
    if (std::isinf(kept) && !std::isinf(number)) {
        fail(does_not_fit(value, scalar, span).help("use a wider type, or write inf if that is meant"));
    }
}

/// Calls `visit(part_type, offset, index)` for each lane, element or field of `type`.
template <typename Visit>
void for_each_part(const TypeInfo& type, const Visit& visit) {
    for (uint64_t i = 0; type.element && i < type.count; ++i) visit(type.element, i * type.element->size, i);
    for (size_t i = 0; i < (type.is_union ? 1 : type.fields.size()); ++i) {
        visit(type.fields[i].type, type.fields[i].offset, i);
    }
}

void store_mapping(const Composite& mapping, const TypeInfo& type, std::byte* out, const Span& span) {
    store(Value::integer(0), type, out, span);
    // Borrows `type` without owning it.
    const Member whole{Type(Type(), &type), 0, ""};
    for (size_t i = 0; i < mapping.items.size(); ++i) {
        // Fields in their own order need no search, which counts when there are thousands.
        const bool is_in_order = i < type.fields.size() && type.fields[i].name == mapping.names[i];
        const auto member = is_in_order ? Member{type.fields[i].type, type.fields[i].offset}
                                        : member_of(whole, mapping.names[i]);
        if (!member) {
            fail(
                error("unknown-field", span, fmt::format("{} has no field '{}'", type.name, mapping.names[i]))
                    .suggest(mapping.names[i], member_names(type)));
        }
        store(mapping.items[i], *member->type, out + member->offset, span);
    }
}

void store_list(const Value& list, const TypeInfo& type, std::byte* out, const Span& span) {
    const std::vector<Value>& items = list.parts()->items;
    const uint64_t parts = type.kind == TypeInfo::Kind::record ? type.fields.size() : type.count;
    if (type.kind != TypeInfo::Kind::scalar && items.size() == parts && !type.is_union) {
        return for_each_part(type, [&](const Type& part, uint64_t offset, size_t i) {
            store(items[i], *part, out + offset, span);
        });
    }
    std::vector<const Value*> numbers;
    for_each_leaf(list, [&](const Value& number) { numbers.push_back(&number); });
    if (numbers.size() != leaf_count(type)) {
        fail(error("wrong-count", span,
                   fmt::format("{} takes {}, but this has {}", type.name, counted(leaf_count(type), "value"),
                               numbers.size())));
    }
    size_t next = 0;
    for (const Member& leaf : leaves_of(Type(Type(), &type))) {
        store(*numbers[next++], leaf.type->scalar, out + leaf.offset, span);
    }
}

}  // namespace

Half::Half(double number) : bits(cl_half_from_double(number, CL_HALF_RTE)) {}

Half::operator double() const {
    return cl_half_to_float(bits);
}

Int lowest_of(Scalar scalar) {
    return is_signed(scalar) ? -highest_of(scalar) - 1 : 0;
}

Int highest_of(Scalar scalar) {
    return (Int{1} << (8 * size_of(scalar) - (is_signed(scalar) ? 1 : 0))) - 1;
}

void store(const Value& value, Scalar scalar, std::byte* out, const Span& span) {
    if (is_floating(scalar)) return store_real(value, scalar, out, span);
    store_integer(value, scalar, out, span);
}

void store(const Value& value, const TypeInfo& type, std::byte* out, const Span& span) {
    if (const Composite* parts = value.parts()) {
        if (parts->names.empty()) return store_list(value, type, out, span);
        return store_mapping(*parts, type, out, span);
    }
    if (type.kind == TypeInfo::Kind::scalar) return store(value, type.scalar, out, span);
    for_each_part(
        type, [&](const Type& part, uint64_t offset, size_t) { store(value, *part, out + offset, span); });
}

Value load(Scalar scalar, const std::byte* bytes) {
    return with_scalar(scalar, [&]<typename T>(T) {
        using Wide = std::conditional_t<std::is_integral_v<T>, Int, double>;
        return Value{static_cast<Wide>(read_scalar<T>(bytes)), scalar};
    });
}

Value load(const Type& type, const std::byte* bytes) {
    if (type->kind == TypeInfo::Kind::scalar) return load(type->scalar, bytes);
    Composite whole{type, {}, {}};
    for_each_part(*type, [&](const Type& part, uint64_t offset, size_t i) {
        whole.items.push_back(load(part, bytes + offset));
        if (type->kind == TypeInfo::Kind::record) whole.names.push_back(type->fields[i].name);
    });
    return Value::composite(std::move(whole));
}

}  // namespace clpipe
