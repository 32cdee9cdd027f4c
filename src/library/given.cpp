#include "library/given.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/data_file.hpp"

namespace clpipe {
namespace {

bool is_opaque(const TypeInfo& type) {
    return type.kind == TypeInfo::Kind::record && type.fields.empty();
}

/// "{pos: float[3], mass: double}"
std::string spelled(const Type& type) {
    const ArrayLayout parts = unpacked({type, {}});
    std::string text = parts.type->name;
    if (!parts.type->fields.empty()) {
        text.clear();
        for (const Field& field : parts.type->fields)
            text += (text.empty() ? "{" : ", ") + field.name + ": " + spelled(field.type);
        text += "}";
    }
    return parts.shape.empty() ? text : text + to_string(parts.shape);
}

/// With NumPy's name for it, or with its fields.
std::string for_numpy(const Type& type) {
    if (type->is_numeric()) return fmt::format("{} ({})", type->name, numpy_name_of(type->scalar));
    return type->fields.empty() || type->name.empty() ? spelled(type) : type->name + " " + spelled(type);
}

/// Whether the two differ only in their padding and in the order of their fields.
bool have_same_numbers(const Type& held, const Type& wanted) {
    const TypeInfo& a = *unpacked({held, {}}).type;
    const TypeInfo& b = *unpacked({wanted, {}}).type;
    if (a.kind != b.kind || a.fields.size() != b.fields.size()) return false;
    if (a.kind == TypeInfo::Kind::scalar) return a.scalar == b.scalar;
    return std::ranges::all_of(a.fields, [&](const Field& field) {
        const Field* twin = b.field(field.name);
        return twin != nullptr && have_same_numbers(field.type, twin->type) &&
               unpacked({field.type, {}}).shape == unpacked({twin->type, {}}).shape;
    });
}

/// Whether two structs have every number at the same place. An array of 3-lane vectors may show its fourth
/// lanes.
bool lie_alike(const TypeInfo& held, const TypeInfo& wanted) {
    if (held.fields.empty() || held.size != wanted.size || held.fields.size() != wanted.fields.size())
        return false;
    return std::ranges::all_of(held.fields, [&](const Field& field) {
        const Field* twin = wanted.field(field.name);
        if (twin == nullptr || twin->offset != field.offset) return false;
        ArrayLayout a = unpacked({field.type, {}});
        const ArrayLayout b = unpacked({twin->type, {}});
        if (a.shape.size() > 1 && a.shape.back() == 4 && !b.shape.empty() && b.shape.back() == 3 &&
            field.type->size == twin->type->size)
            a.shape.back() = 3;
        return a.shape == b.shape &&
               (a.type->fields.empty() ? same_type(*a.type, *b.type) : lie_alike(*a.type, *b.type));
    });
}

void require_same_numbers(const Type& held, const Type& wanted, const Name& name) {
    // Complex numbers are not a pair of rows.
    if (have_same_numbers(held, wanted) && (!held->element || wanted->element)) return;
    fail(error("binding-mismatch", name.span,
               fmt::format("'{}' takes {}, but the array holds {}", name.text, for_numpy(wanted),
                           for_numpy(held)))
             .help(wanted->is_numeric()
                       ? fmt::format("data is not converted; pass array.astype(numpy.{})",
                                     numpy_name_of(wanted->scalar))
                       : "give the array a dtype with those fields; their order and padding do not matter"));
}

/// For a declaration that leaves the type to the data.
Type own_type(const GivenArray& array, const Name& name) {
    const Type& type = array.layout.type;
    if (type->is_numeric()) return type;
    fail(error("binding-mismatch", name.span,
               fmt::format("'{}' takes its type from the data, which has to be numbers and not {}", name.text,
                           spelled(type)))
             .help("declare its `type`, or give the param that names it"));
}

StoredData stored_data(const GivenArray& array, const Name& name) {
    const uint64_t size = array.layout.type->size;
    const auto copy = [data = array.data, size](Range elements, std::byte* out) {
        std::memcpy(out, data + elements.begin * size, elements.size() * size);
    };
    return {array.layout, source_of(copy), "the array", name.span};
}

ResourceShape image_shape(const GivenArray& array, const WantedElements& wanted, const Name& name) {
    if (array.is_flat) {
        fail(error("binding-mismatch", name.span,
                   fmt::format("'{}' is an image, but a span has no size", name.text))
                 .help("give its shape too, as in {\"photo\", pixels, {height, width, 4}}"));
    }
    const ArrayLayout parts = unpacked({own_type(array, name), array.layout.shape});
    const ImageInfo image = image_holding({"the array", name.span}, parts, wanted.format, wanted.kind);
    (array.is_laid_out ? require_same_layout : require_same_numbers)(parts.type, image.layout().type, name);
    return {image.layout(), image};
}

ResourceShape shape_for(const GivenArray& array, const WantedElements& wanted, const Name& name) {
    if (wanted.is_image) return image_shape(array, wanted, name);
    const Type type = wanted.type ? wanted.type : own_type(array, name);
    if (array.is_laid_out) {
        require_same_layout(array.layout.type, type, name);
        return {{type, array.layout.shape}, {}};
    }
    if (lie_alike(*array.layout.type, *type)) return {{type, array.layout.shape}, {}};
    require_same_numbers(array.layout.type, type, name);
    return {layout_as(stored_data(array, name), type), {}};
}

ResourceShape shape_for(const GivenMemory& given, const WantedElements& wanted, const Name& name) {
    const ResourceShape& own = given.memory->shape;
    if (!given.memory->is_foreign || own.image || wanted.is_image) return own;
    if (!wanted.type) {
        fail(error("binding-mismatch", name.span,
                   fmt::format("'{}' takes its type from the data, but a cl_mem has none", name.text))
                 .help("declare its `type`, or give the param that names it"));
    }
    const uint64_t bytes = own.layout.bytes();
    const ArrayLayout layout{wanted.type,
                             given.shape.empty() ? Shape{divide_up(bytes, wanted.type->size)} : given.shape};
    if (layout.bytes() <= bytes) return {layout, {}};
    fail(
        error("binding-mismatch", name.span,
              fmt::format("the cl_mem for '{}' has {}, but {} takes {}", name.text, counted(bytes, "byte"),
                          to_string(layout), layout.bytes()))
            .help(fmt::format("each {} has {}; check the buffer's size, or give the shape of the part to use",
                              wanted.type->name, counted(wanted.type->size, "byte"))));
}

void add_layout(const ArrayLayout& layout, std::string& key) {
    const TypeInfo& type = *layout.type;
    key += type.name;
    if (!type.is_numeric()) key += spelled(layout.type) + std::to_string(type.size);
    for (const Field& field : type.fields) key += '@' + std::to_string(field.offset);
    for (const uint64_t extent : layout.shape) key += ' ' + std::to_string(extent);
}

}  // namespace

void require_same_layout(const Type& held, const Type& wanted, const Name& name) {
    // cl_half is a ushort, and cl_float3 is a cl_float4.
    const bool has_same_scalar =
        held->is_numeric() && wanted->is_numeric() &&
        (held->scalar == wanted->scalar || (held->scalar == Scalar::u16 && wanted->scalar == Scalar::f16));
    const bool is_alike = has_same_scalar || (is_opaque(*held) && wanted->kind != TypeInfo::Kind::scalar);
    if (is_alike && held->size == wanted->size) return;
    Diagnostic problem =
        error("binding-mismatch", name.span,
              fmt::format("'{}' holds {}, of {}, but this is {}, of {}", name.text, wanted->name,
                          counted(wanted->size, "byte"), is_opaque(*held) ? "a struct" : held->name,
                          counted(held->size, "byte")));
    if (wanted->fields.empty())
        fail(problem.help(
            "data is not converted; use OpenCL's own type for it, such as cl_float4 for float4"));
    std::vector<std::string> fields;
    for (const Field& field : wanted->fields)
        fields.push_back(fmt::format("{} {} at byte {}", field.type->name, field.name, field.offset));
    fail(problem.note("it has " + short_listing(fields, 16), wanted->span)
             .help("declare the C++ struct with OpenCL's types, such as cl_float3, which have its sizes and "
                   "alignments"));
}

Bound bound_for(const Given& given, const Document& document) {
    const auto declared = std::ranges::find_if(
        document.resources, [&](const ResourceDecl& each) { return each.name.text == given.name; });
    const Name name = declared != document.resources.end() ? declared->name : Name{given.name, {}};
    const auto shape_of = [&](const auto& data) {
        return [data, name](const WantedElements& wanted) { return shape_for(data, wanted, name); };
    };
    Bound bound{{given.name, {}}};
    std::visit(Overloaded{
                   [&](const Value& value) { bound.to = value; },
                   [&](const GivenArray& array) {
                       bound.to = BoundData{.label = fmt::format("the array for '{}'", given.name),
                                            .shape = shape_of(array),
                                            .is_flat = array.is_flat,
                                            .init = DataSpec{name.span, GivenData{}}};
                   },
                   [&](const GivenMemory& data) {
                       const bool is_flat =
                           data.memory->is_foreign && !data.memory->shape.image && data.shape.empty();
                       bound.to = BoundData{.label = fmt::format("the memory for '{}'", given.name),
                                            .shape = shape_of(data),
                                            .is_flat = is_flat,
                                            .is_filled = true};
                   },
               },
               given.what);
    return bound;
}

void add_to_key(const Given& given, std::string& key) {
    std::visit(Overloaded{
                   [&](const Value& value) {
                       const std::string text = to_string(value);
                       key += fmt::format("={}:{}:{}", value.data.index(), text.size(), text);
                   },
                   [&](const GivenArray& array) {
                       key += array.is_flat ? 's' : array.is_laid_out ? 'c' : 'a';
                       add_layout(array.layout, key);
                   },
                   [&](const GivenMemory& data) {
                       const ResourceShape& shape = data.memory->shape;
                       key += data.memory->is_foreign ? 'f' + to_string(data.shape) : "d";
                       if (shape.image)
                           key += to_string(shape.image->format) + std::string(name_of(shape.image->kind));
                       add_layout(shape.layout, key);
                   },
               },
               given.what);
}

std::shared_ptr<const DataSource> elements_for(const GivenArray& array, const Name& name,
                                               const ArrayLayout& target) {
    const TypeInfo& held = *array.layout.type;
    const bool is_in_place = array.is_laid_out || lie_alike(held, *target.type) ||
                             (held.is_numeric() && array.layout.bytes() == target.bytes());
    if (is_in_place) return stored_data({target, array.data}, name).source;
    return converted(stored_data(array, name), {target, name.text});
}

}  // namespace clpipe
