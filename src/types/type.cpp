#include "types/type.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

struct ScalarRow {
    std::string_view name;
    size_t size;
    bool floating;
    bool is_signed;
};

constexpr std::array<ScalarRow, 11> scalar_table{{
    {"char", 1, false, true},
    {"uchar", 1, false, false},
    {"short", 2, false, true},
    {"ushort", 2, false, false},
    {"int", 4, false, true},
    {"uint", 4, false, false},
    {"long", 8, false, true},
    {"ulong", 8, false, false},
    {"half", 2, true, true},
    {"float", 4, true, true},
    {"double", 8, true, true},
}};

constexpr std::array<uint64_t, 6> lane_counts{1, 2, 3, 4, 8, 16};

const ScalarRow& row_of(Scalar scalar) {
    return scalar_table[static_cast<size_t>(scalar)];
}

/// For each scalar in turn, one type for each of `lane_counts`.
const std::vector<Type>& numeric_types() {
    static const std::vector<Type> types = [] {
        std::vector<Type> all;
        for (size_t i = 0; i < scalar_table.size(); ++i) {
            for (const uint64_t lanes : lane_counts) {
                TypeInfo type;
                type.name = scalar_table[i].name;
                type.scalar = static_cast<Scalar>(i);
                type.size = type.alignment = scalar_table[i].size * (lanes == 3 ? 4 : lanes);
                if (lanes > 1) {
                    type.kind = TypeInfo::Kind::vector;
                    type.name += std::to_string(lanes);
                    type.element = all[i * lane_counts.size()];
                    type.count = lanes;
                }
                all.push_back(std::make_shared<TypeInfo>(std::move(type)));
            }
        }
        return all;
    }();
    return types;
}

std::string lane_name(uint64_t lane, bool numbered) {
    return numbered ? std::string{'s', "0123456789abcdef"[lane]} : std::string(1, "xyzw"[lane]);
}

void add_leaves(Member whole, std::vector<Member>& leaves) {
    if (whole.type->kind == TypeInfo::Kind::scalar) return leaves.push_back(std::move(whole));
    for (Member& part : parts_of(whole)) add_leaves(std::move(part), leaves);
}

}  // namespace

std::string_view name_of(Scalar scalar) {
    return row_of(scalar).name;
}

size_t size_of(Scalar scalar) {
    return row_of(scalar).size;
}

bool is_floating(Scalar scalar) {
    return row_of(scalar).floating;
}

bool is_signed(Scalar scalar) {
    return row_of(scalar).is_signed;
}

const Field* TypeInfo::field(std::string_view wanted) const {
    const auto found = std::ranges::find(fields, wanted, &Field::name);
    return found == fields.end() ? nullptr : &*found;
}

Type numeric_type(Scalar scalar, uint64_t lanes) {
    const auto* const width = std::find(lane_counts.begin(), lane_counts.end(), lanes);
    if (width == lane_counts.end()) return nullptr;
    return numeric_types()[static_cast<size_t>(scalar) * lane_counts.size() + (width - lane_counts.begin())];
}

Type array_type(const Type& element, uint64_t count) {
    TypeInfo type;
    type.kind = TypeInfo::Kind::array;
    type.name = element->name;
    type.name.insert(std::min(type.name.find('['), type.name.size()), "[" + std::to_string(count) + "]");
    type.size = saturating_multiply(element->size, count);
    type.alignment = element->alignment;
    type.element = element;
    type.count = count;
    return std::make_shared<TypeInfo>(std::move(type));
}

Type struct_type(const Name& name, std::vector<Field> fields, bool packed, uint64_t alignment) {
    TypeInfo type;
    type.kind = TypeInfo::Kind::record;
    type.name = name.text;
    type.span = name.span;
    type.packed = packed;
    type.alignment = std::max<uint64_t>(alignment, 1);
    for (Field& field : fields) {
        const uint64_t needed = packed ? 1 : field.type->alignment;
        field.offset = round_up(type.size, needed);
        type.size = saturating_add(field.offset, field.type->size);
        type.alignment = std::max(type.alignment, needed);
    }
    type.size = round_up(type.size, type.alignment);
    type.fields = std::move(fields);
    return std::make_shared<TypeInfo>(std::move(type));
}

Type builtin_type(std::string_view name) {
    for (const Type& type : numeric_types()) {
        if (type->name == name) return type;
    }
    return nullptr;
}

std::vector<std::string> builtin_type_names() {
    std::vector<std::string> names;
    for (const Type& type : numeric_types()) names.push_back(type->name);
    return names;
}

std::string numpy_name_of(Scalar scalar) {
    return (is_floating(scalar) ? "float"
            : is_signed(scalar) ? "int"
                                : "uint") +
           std::to_string(8 * size_of(scalar));
}

std::optional<std::string> advice_on_foreign_type(std::string_view name) {
    const std::string lower = lower_case(name);
    std::string_view word = lower;
    for (const std::string_view prefix : {"np.", "numpy.", "torch.", "std::", "__nv_", "__"}) {
        if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
    }
    if (word.ends_with("_t")) word.remove_suffix(2);
    if (word.starts_with("bfloat") || word == "bf16")
        return "OpenCL C has no bfloat16; keep its bits in a 'ushort'";
    if (word.starts_with("float8_") || word.starts_with("fp8"))
        return "OpenCL C has no 8-bit floats; keep their bits in a 'uchar'";
    const auto called = [](std::string_view type) { return "OpenCL calls it '" + std::string(type) + "'"; };
    for (size_t i = 0; i < scalar_table.size(); ++i) {
        const ScalarRow& row = scalar_table[i];
        const std::string numpy = numpy_name_of(static_cast<Scalar>(i));
        const std::string bits = std::to_string(8 * row.size);
        if (word == numpy || word == numpy[0] + bits || (row.floating && word == "fp" + bits) ||
            (!row.is_signed && word == "unsigned " + std::string(row.name.substr(1))))
            return called(row.name);
    }
    constexpr auto others =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"byte", "uchar"},
                                                                      {"ubyte", "uchar"},
                                                                      {"signed char", "char"},
                                                                      {"unsigned", "uint"},
                                                                      {"long long", "long"},
                                                                      {"unsigned long long", "ulong"},
                                                                      {"single", "float"},
                                                                      {"complex64", "float2"},
                                                                      {"complex128", "double2"}});
    for (const auto& [theirs, ours] : others) {
        if (word == theirs) return called(ours);
    }
    return std::nullopt;
}

bool same_type(const TypeInfo& a, const TypeInfo& b) {
    if (&a == &b) return true;
    if (a.kind != b.kind || a.size != b.size || a.count != b.count) return false;
    if (a.is_numeric()) return a.scalar == b.scalar;
    if (a.kind == TypeInfo::Kind::array) return same_type(*a.element, *b.element);
    if (a.kind == TypeInfo::Kind::unshareable) return a.name == b.name;
    return std::equal(a.fields.begin(), a.fields.end(), b.fields.begin(), b.fields.end(),
                      [](const Field& x, const Field& y) {
                          return x.name == y.name && x.offset == y.offset && same_type(*x.type, *y.type);
                      });
}

bool points_at(const TypeInfo& pointee, const TypeInfo& element) {
    if (same_type(pointee, element)) return true;
    const bool unpadded_vector = pointee.kind == TypeInfo::Kind::vector && pointee.count != 3;
    return (unpadded_vector || pointee.kind == TypeInfo::Kind::array) && points_at(*pointee.element, element);
}

std::optional<Member> member_of(const Member& whole, std::string_view name) {
    const TypeInfo& type = *whole.type;
    const std::string path = whole.path + "." + std::string(name);
    if (const Field* field = type.field(name)) return Member{field->type, whole.offset + field->offset, path};
    for (uint64_t lane = 0; type.kind == TypeInfo::Kind::vector && lane < type.count; ++lane) {
        if (name == lane_name(lane, true) || (lane < 4 && name == lane_name(lane, false))) {
            return Member{type.element, whole.offset + lane * type.element->size, path};
        }
    }
    return std::nullopt;
}

std::vector<std::string> member_names(const TypeInfo& type) {
    std::vector<std::string> names;
    names.reserve(type.fields.size());
    for (const Field& field : type.fields) names.push_back(field.name);
    for (uint64_t lane = 0; type.kind == TypeInfo::Kind::vector && lane < type.count; ++lane) {
        names.push_back(lane_name(lane, type.count > 4));
    }
    return names;
}

std::vector<Member> parts_of(const Member& whole) {
    const TypeInfo& type = *whole.type;
    std::vector<Member> parts;
    for (const Field& field : type.fields) {
        parts.push_back({field.type, whole.offset + field.offset, whole.path + "." + field.name});
        if (type.is_union) break;
    }
    for (uint64_t i = 0; type.element && i < type.count; ++i) {
        const std::string step = type.kind == TypeInfo::Kind::vector ? "." + lane_name(i, type.count > 4)
                                                                     : "[" + std::to_string(i) + "]";
        parts.push_back({type.element, whole.offset + i * type.element->size, whole.path + step});
    }
    return parts;
}

std::vector<Member> leaves_of(const Type& type) {
    std::vector<Member> leaves;
    add_leaves({type, 0, ""}, leaves);
    return leaves;
}

uint64_t leaf_count(const TypeInfo& type) {
    if (type.element) return saturating_multiply(type.count, leaf_count(*type.element));
    uint64_t count = type.kind == TypeInfo::Kind::scalar ? 1 : 0;
    for (const Field& field : type.fields) {
        count = saturating_add(count, leaf_count(*field.type));
        if (type.is_union) break;
    }
    return count;
}

std::optional<Field> unshareable_part(const Type& type) {
    if (type->kind == TypeInfo::Kind::unshareable) return Field{"", type, 0, type->span};
    if (type->kind == TypeInfo::Kind::array) return unshareable_part(type->element);
    for (const Field& field : type->fields) {
        if (auto part = unshareable_part(field.type)) {
            if (part->name.empty()) part->span = field.span;
            part->name = part->name.empty() ? field.name : field.name + "." + part->name;
            part->offset += field.offset;
            return part;
        }
    }
    return std::nullopt;
}

const TypeInfo* partly_seen_union(const TypeInfo& type) {
    if (type.element) return partly_seen_union(*type.element);
    for (const Field& field : type.fields) {
        if (const TypeInfo* inner = partly_seen_union(*field.type)) return inner;
        if (type.is_union && field.type->size > type.fields[0].type->size) return &type;
    }
    return nullptr;
}

}  // namespace clpipe
