#include "frontend/clang/type_reader.hpp"

#include <algorithm>

#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

Cursor declaration_of(const ClangType& type) {
    return {libclang().getTypeDeclaration(type.canonical().raw)};
}

/// Empty for what has none; some versions of libclang describe its place instead.
std::string own_name(const Cursor& cursor) {
    std::string name = cursor.name();
    return leading_word(name) == name ? name : "";
}

Type unshareable_type(const ClangType& type, std::string name) {
    TypeInfo result;
    result.kind = TypeInfo::Kind::unshareable;
    result.name = std::move(name);
    result.size = type.size();
    result.alignment = std::max(libclang().Type_getAlignOf(type.raw), 1LL);
    return std::make_shared<TypeInfo>(std::move(result));
}

/// C has no vectors and may have no `half`, so "clpipe/structs.h", <CL/cl.h> and users define types with
/// their names and sizes. Null for any other type.
Type opencl_namesake(const ClangType& type) {
    for (std::optional<ClangType> each = type; each; each = each->unwrapped()) {
        const std::string name = Cursor{libclang().getTypeDeclaration(each->raw)}.name();
        Type named = builtin_type(name.substr(name.starts_with("cl_") ? 3 : 0));
        if (named && named->size == type.size() && (type.kind() == CXType_Record || named->name == "half"))
            return named;
    }
    return nullptr;
}

/// The types that mean something else, or nothing, in OpenCL C. Null for the others.
Type host_type(const ClangType& type) {
    if (Type named = opencl_namesake(type)) return named;
    if (type.kind() == CXType_Bool) return numeric_type(Scalar::u8);
    if (type.kind() == CXType_LongLong) return numeric_type(Scalar::i64);
    return type.kind() == CXType_ULongLong ? numeric_type(Scalar::u64) : nullptr;
}

}  // namespace

std::string address_sized_name(const ClangType& type) {
    for (std::optional<ClangType> each = type; each; each = each->unwrapped()) {
        if (each->raw.kind != CXType_Typedef) continue;
        std::string name = take_string(libclang().getTypedefName(each->raw));
        const std::string_view plain = std::string_view(name).substr(name.starts_with("atomic_") ? 7 : 0);
        if (plain == "size_t" || plain == "ptrdiff_t" || plain == "intptr_t" || plain == "uintptr_t")
            return name;
    }
    return {};
}

std::optional<Scalar> scalar_of(const ClangType& type) {
    switch (type.kind()) {
        case CXType_Char_S:
        case CXType_SChar: return Scalar::i8;
        case CXType_Char_U:
        case CXType_UChar: return Scalar::u8;
        case CXType_Short: return Scalar::i16;
        case CXType_UShort: return Scalar::u16;
        case CXType_Int: return Scalar::i32;
        case CXType_UInt: return Scalar::u32;
        case CXType_Long: return Scalar::i64;
        case CXType_ULong: return Scalar::u64;
        case CXType_Half:
        case CXType_Float16: return Scalar::f16;
        case CXType_Float: return Scalar::f32;
        case CXType_Double: return Scalar::f64;
        case CXType_Enum: return scalar_of({libclang().getEnumDeclIntegerType(declaration_of(type).raw)});
        default: return std::nullopt;
    }
}

TypeReader::TypeReader(const Unit& unit, const std::vector<Cursor>& declarations) : unit_(unit) {
    for (const Cursor& declaration : declarations) {
        if (declaration.kind() == CXCursor_TypedefDecl && declaration.type().kind() == CXType_Record) {
            typedefs_.emplace(declaration_of(declaration.type()), declaration);
        }
    }
}

Type TypeReader::read(const ClangType& type) {
    if (unit_.source().is_host()) {
        if (Type special = host_type(type)) return special;
    } else if (std::string name = address_sized_name(type); !name.empty()) {
        return unshareable_type(type, std::move(name));
    }
    if (const auto scalar = scalar_of(type)) return numeric_type(*scalar);
    if (type.kind() == CXType_Atomic) return read({libclang().Type_getValueType(type.canonical().raw)});
    if (type.kind() == CXType_Record) return read_record(type);
    if (type.is_array()) {
        const Type element = read(type.inner());
        return element ? array_type(element, type.count()) : nullptr;
    }
    if (const auto lane = type.is_vector() ? scalar_of(type.inner()) : std::nullopt) {
        return numeric_type(*lane, type.count());
    }
    if (type.kind() == CXType_Void || type.size() == 0) return nullptr;
    return unshareable_type(type, type.kind() == CXType_Bool ? "bool" : readable_spelling(type));
}

void TypeReader::add_names(const Cursor& declaration, ProgramInfo& program) {
    const CXCursorKind kind = declaration.kind();
    const bool is_typedef = kind == CXCursor_TypedefDecl;
    if (!is_typedef && kind != CXCursor_StructDecl && kind != CXCursor_UnionDecl && kind != CXCursor_EnumDecl)
        return;
    const std::string name = own_name(declaration);
    const Type type = read(declaration.type());
    // A tag and a typedef may share a name; the typedef is what the name means on its own.
    if (type && !name.empty() && (is_typedef || !program.types.contains(name))) {
        program.types[name] = type;
    }
    if (is_typedef) return;
    for (const Cursor& child : declaration.children()) add_names(child, program);
}

Type TypeReader::read_record(const ClangType& type) {
    const Cursor declaration = declaration_of(type);
    if (const auto known = records_.find(declaration); known != records_.end()) return known->second;
    if (libclang().Type_getSizeOf(type.raw) < 0) return nullptr;
    const auto alias = typedefs_.find(declaration);
    const Cursor& named = alias == typedefs_.end() ? declaration : alias->second;
    TypeInfo record;
    record.kind = TypeInfo::Kind::record;
    record.is_union = declaration.kind() == CXCursor_UnionDecl;
    record.name = own_name(named);
    if (record.name.empty()) record.name = record.is_union ? "unnamed union" : "unnamed struct";
    record.span = unit_.name_span(named);
    record.size = type.size();
    record.alignment = libclang().Type_getAlignOf(type.canonical().raw);
    for (const Cursor& child : declaration.children()) record.packed |= child.kind() == CXCursor_PackedAttr;
    for (const Cursor& field : type.fields()) add_field(field, record);
    return records_[declaration] = std::make_shared<TypeInfo>(std::move(record));
}

void TypeReader::add_field(const Cursor& field, TypeInfo& record) {
    const Type type = libclang().Cursor_isBitField(field.raw) != 0
                          ? unshareable_type(field.type(), "bit-field")
                          : read(field.type());
    if (!type) return;
    const uint64_t offset = field.field_offset();
    std::string name = own_name(field);
    if (name.empty() && record.is_union) name = "_" + std::to_string(record.fields.size());
    if (!name.empty()) return record.fields.push_back({name, type, offset, unit_.name_span(field)});
    // The members of an anonymous struct are its parent's. A union counts as its first member.
    for (Field inner : type->fields) {
        inner.offset += offset;
        record.fields.push_back(std::move(inner));
        if (type->is_union) break;
    }
}

std::string readable_spelling(const ClangType& type) {
    std::string text = type.spelling();
    const auto replace_all = [&](std::string_view old_text, std::string_view new_text) {
        for (size_t at = 0; (at = text.find(old_text)) != std::string::npos;)
            text.replace(at, old_text.size(), new_text);
    };
    for (const char* implied : {"__private ", " __private", "__private", "__generic "})
        replace_all(implied, "");
    for (const std::string_view word :
         {"global", "local", "constant", "read_only", "write_only", "read_write"}) {
        replace_all("__" + std::string(word) + " ", std::string(word) + " ");
    }
    replace_all("const global", "global const");
    replace_all("const local", "local const");
    replace_all(" *", "*");
    return text;
}

}  // namespace clpipe::reflection
