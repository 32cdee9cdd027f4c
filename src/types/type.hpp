// This folder describes data, and knows nothing of files, expressions or devices: OpenCL C types with their
// layout (here), arrays and slices of them (array.hpp), image formats (image.hpp), the values of expressions
// (value.hpp), and checked conversion between values and bytes (convert.hpp).

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace clpipe {

enum class Scalar : uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

std::string_view name_of(Scalar scalar);
size_t size_of(Scalar scalar);
bool is_floating(Scalar scalar);
bool is_signed(Scalar scalar);

struct TypeInfo;
using Type = std::shared_ptr<const TypeInfo>;

struct Field {
    std::string name;
    Type type;
    uint64_t offset = 0;
    Span span;
};

/// An OpenCL C type with its layout. Typedefs are resolved.
struct TypeInfo {
    /// A `record` is a struct or a union. `unshareable` has no layout that host and device agree
    /// on: a pointer, `bool`, `size_t` and its kin.
    enum class Kind { scalar, vector, array, record, unshareable };

    Kind kind = Kind::scalar;
    std::string name;
    uint64_t size = 0;
    uint64_t alignment = 1;
    /// Of a scalar or a vector.
    Scalar scalar = Scalar::u8;
    /// Of a vector or an array, with the number of lanes or elements.
    Type element;
    uint64_t count = 1;
    std::vector<Field> fields;
    bool is_union = false;
    bool packed = false;
    Span span;

    bool is_numeric() const { return kind == Kind::scalar || kind == Kind::vector; }
    const Field* field(std::string_view wanted) const;
};

/// One lane gives the scalar itself.
Type numeric_type(Scalar scalar, uint64_t lanes = 1);
Type array_type(const Type& element, uint64_t count);
/// Places `fields` by the rules of OpenCL C. An `alignment` of 0 is the natural one.
Type struct_type(const Name& name, std::vector<Field> fields, bool packed = false, uint64_t alignment = 0);

/// Null unless `name` is a scalar or a vector type, such as "float3".
Type builtin_type(std::string_view name);
std::vector<std::string> builtin_type_names();
/// What to write for a type that C, NumPy or PyTorch calls `name`, such as "uint8_t" or "bfloat16".
std::optional<std::string> advice_on_foreign_type(std::string_view name);
/// "uint8" for `uchar`. Five of these names are also OpenCL's for a vector.
std::string numpy_name_of(Scalar scalar);

/// Equal in layout, scalars and field names. The names of the structs themselves may differ.
bool same_type(const TypeInfo& a, const TypeInfo& b);
/// Whether a pointer to `pointee` can be given an array of `element`, as a `float4*` can one of `float`.
bool points_at(const TypeInfo& pointee, const TypeInfo& element);

/// A part of an element, reached by a path such as ".pos.x" or ".history[2]".
struct Member {
    Type type;
    uint64_t offset = 0;
    std::string path;

    /// "pos.x"
    std::string name() const { return path.substr(path.starts_with('.') ? 1 : 0); }
};

/// A field, or a lane named `x`, `y`, `z`, `w` or `s0` to `sf`.
std::optional<Member> member_of(const Member& whole, std::string_view name);
std::vector<std::string> member_names(const TypeInfo& type);

/// The lanes of a vector, the items of an array, or the fields of a struct. A union counts as its first
/// field.
std::vector<Member> parts_of(const Member& whole);

/// Every scalar in `type`, in order and without padding. A union counts as its first field.
std::vector<Member> leaves_of(const Type& type);
uint64_t leaf_count(const TypeInfo& type);

/// The first part of `type` that the host cannot share, named by its path.
std::optional<Field> unshareable_part(const Type& type);

/// A union in `type` that is larger than its first field, which is all that `parts_of` sees; else null.
const TypeInfo* partly_seen_union(const TypeInfo& type);

}  // namespace clpipe
