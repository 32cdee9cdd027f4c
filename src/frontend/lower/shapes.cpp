#include "frontend/lower/shapes.hpp"

#include "frontend/clang/type_reader.hpp"

namespace clpipe::reflection {
namespace {

bool is_split_by_field(const ClangType& type) {
    return type.kind() == CXType_Record && !type.is_union() && type.size() > 0;
}

void add_slots(const ClangType& type, uint64_t offset, std::vector<RegisterSlot>& slots) {
    if (is_split_by_field(type)) {
        for (const Cursor& field : type.fields())
            add_slots(field.type(), offset + field.field_offset(), slots);
        return;
    }
    const auto integer = integer_type_of(type);
    const uint64_t lanes = integer && type.is_vector() ? type.count() : 1;
    for (uint64_t lane = 0; lane < lanes; ++lane)
        slots.push_back({offset + (integer ? lane * integer->bits / 8 : 0), integer});
}

}  // namespace

std::optional<IntegerType> integer_type_of(const ClangType& type) {
    if (type.kind() == CXType_Bool) return IntegerType{8, false};
    const auto scalar = scalar_of(type.is_vector() ? type.inner() : type);
    if (!scalar || is_floating(*scalar)) return std::nullopt;
    return IntegerType{static_cast<uint8_t>(size_of(*scalar) * 8), is_signed(*scalar)};
}

size_t register_count(const ClangType& type) {
    return register_slots(type).size();
}

size_t first_register_of(const ClangType& record, const Cursor& field) {
    size_t count = 0;
    for (const Cursor& earlier : record.fields()) {
        if (earlier == field) break;
        count += register_count(earlier.type());
    }
    return count;
}

std::vector<RegisterSlot> register_slots(const ClangType& type) {
    std::vector<RegisterSlot> slots;
    add_slots(type, 0, slots);
    return slots;
}

}  // namespace clpipe::reflection
