#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <unordered_set>

#include "frontend/clang/printed_text.hpp"
#include "frontend/clang/stages.hpp"
#include "frontend/clang/type_reader.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

bool declares_kernel(const Cursor& declaration) {
    const auto is_keyword = [](const Cursor& child) {
        return child.kind() == CXCursor_UnexposedAttr &&
               (child.token() == "kernel" || child.token() == "__kernel");
    };
    return declaration.kind() == CXCursor_FunctionDecl && !declaration.definition().is_null() &&
           std::ranges::any_of(declaration.children(), is_keyword);
}

std::optional<Size3> sizes_in(const Cursor& array) {
    const std::vector<Cursor> items = array.initialiser().children();
    Size3 sizes{};
    for (size_t d = 0; d < sizes.size(); ++d) {
        const auto value = d < items.size() ? items[d].constant() : std::nullopt;
        if (!value) return std::nullopt;
        sizes[d] = *value;
    }
    return sizes;
}

/// Each `reqd_work_group_size` by its kernel's name; nothing where it cannot be evaluated. Numbers are
/// read at once. Expressions are compiled together after the source, where their names are known.
std::map<std::string, std::optional<Size3>> required_groups(const Unit& unit,
                                                            const std::vector<Cursor>& declarations) {
    constexpr std::string_view prefix = "clpipe_group_of_";
    std::map<std::string, std::optional<Size3>> groups;
    std::string arrays;
    // Each declaration of a kernel shows only the attributes that are written on it.
    for (const Cursor& each : declarations) {
        const std::string list =
            declares_kernel(each) ? attribute_arguments(each, "reqd_work_group_size") : "";
        if (list.empty() || !groups.try_emplace(each.name()).second) continue;
        if (list.find_first_not_of("0123456789, ") == std::string::npos) {
            Size3& sizes = groups[each.name()].emplace();
            std::sscanf(list.c_str(), "%" SCNu64 ",%" SCNu64 ",%" SCNu64, sizes.data(), &sizes[1], &sizes[2]);
        } else {
            arrays += fmt::format("constant unsigned {}{}[] = {{{}}};\n", prefix, each.name(), list);
        }
    }
    if (arrays.empty()) return groups;
    ProgramSource extended = unit.source();
    extended.text += arrays;
    const Unit evaluated(extended, unit.dialect());
    for (const Cursor& each : evaluated.declarations()) {
        if (each.name().starts_with(prefix)) groups[each.name().substr(prefix.size())] = sizes_in(each);
    }
    return groups;
}

void read_pointer(const ClangType& type, TypeReader& types, Parameter& parameter) {
    // The qualifiers of an array's elements are kept on the array.
    const ClangType qualified = type.is_array() ? type : type.inner();
    switch (qualified.space()) {
        case ClangSpace::global: parameter.space = AddressSpace::global; break;
        case ClangSpace::local: parameter.space = AddressSpace::local; break;
        case ClangSpace::constant: parameter.space = AddressSpace::constant; break;
        default: return;
    }
    parameter.kind = Parameter::Kind::pointer;
    parameter.type = types.read(type.inner());
    if (type.is_array() && parameter.spelling.ends_with(']') && !type.inner().is_array()) {
        parameter.spelling = parameter.spelling.substr(0, parameter.spelling.find('[')) + "*";
    }
    parameter.usage.may_write = parameter.space != AddressSpace::constant && !qualified.is_const();
}

void read_image(const ClangType& type, Parameter& parameter) {
    struct ImageTypes {
        ImageKind kind;
        CXTypeKind read_only, write_only, read_write;
        bool is_depth = false;
    };
    constexpr std::array<ImageTypes, 8> image_types{{
        {ImageKind::image1d, CXType_OCLImage1dRO, CXType_OCLImage1dWO, CXType_OCLImage1dRW},
        {ImageKind::image2d, CXType_OCLImage2dRO, CXType_OCLImage2dWO, CXType_OCLImage2dRW},
        {ImageKind::image3d, CXType_OCLImage3dRO, CXType_OCLImage3dWO, CXType_OCLImage3dRW},
        {ImageKind::image1d_array, CXType_OCLImage1dArrayRO, CXType_OCLImage1dArrayWO,
         CXType_OCLImage1dArrayRW},
        {ImageKind::image2d_array, CXType_OCLImage2dArrayRO, CXType_OCLImage2dArrayWO,
         CXType_OCLImage2dArrayRW},
        {ImageKind::image1d_buffer, CXType_OCLImage1dBufferRO, CXType_OCLImage1dBufferWO,
         CXType_OCLImage1dBufferRW},
        {ImageKind::image2d, CXType_OCLImage2dDepthRO, CXType_OCLImage2dDepthWO, CXType_OCLImage2dDepthRW,
         true},
        {ImageKind::image2d_array, CXType_OCLImage2dArrayDepthRO, CXType_OCLImage2dArrayDepthWO,
         CXType_OCLImage2dArrayDepthRW, true},
    }};
    for (const ImageTypes& each : image_types) {
        const bool reads = type.kind() == each.read_only || type.kind() == each.read_write;
        const bool writes = type.kind() == each.write_only || type.kind() == each.read_write;
        if (!reads && !writes) continue;
        parameter.kind = Parameter::Kind::image;
        parameter.image_kind = each.kind;
        parameter.is_depth_image = each.is_depth;
        parameter.image_access = !writes ? Access::read_only
                                 : reads ? Access::read_write
                                         : Access::write_only;
        parameter.usage = {reads, writes};
    }
}

bool is_restrict(const Unit& unit, const Cursor& parameter) {
    const auto range = unit.range(parameter);
    if (!parameter.type().is_array() || !range) return parameter.type().is_restrict();
    // libclang shows `a[restrict]` as an array with no qualifier.
    const std::string_view text =
        std::string_view(unit.source().text).substr(range->begin, range->end - range->begin);
    const auto words = words_in(text.substr(std::min(text.find('['), text.size())));
    return std::ranges::any_of(
        words, [](std::string_view word) { return word == "restrict" || word.starts_with("__restrict"); });
}

Parameter read_parameter(const Unit& unit, const Cursor& cursor, TypeReader& types) {
    const ClangType type = cursor.type();
    Parameter parameter{cursor.name(), unit.name_span(cursor), readable_spelling(type),
                        Parameter::Kind::unsupported};
    parameter.usage = {false, false};
    if (type.is_address()) {
        parameter.usage.may_read = true;
        parameter.is_restrict = is_restrict(unit, cursor);
        read_pointer(type, types, parameter);
    } else if (type.kind() == CXType_OCLSampler) {
        parameter.kind = Parameter::Kind::sampler;
    } else if (type.is_handle()) {
        read_image(type, parameter);
    } else if ((parameter.type = types.read(type))) {
        parameter.kind = Parameter::Kind::value;
    }
    return parameter;
}

/// `global int count;` has no initialiser, so libclang does not call it a definition.
bool defines_variable(const Cursor& variable) {
    return variable.is_definition() || (variable.definition().is_null() &&
                                        libclang().Cursor_getStorageClass(variable.raw) != CX_SC_Extern);
}

std::vector<StaticData> static_data_among(const Unit& unit, const std::vector<Cursor>& cursors,
                                          ClangSpace space) {
    std::vector<StaticData> data;
    for (const Cursor& cursor : cursors) {
        if (cursor.kind() != CXCursor_VarDecl || !defines_variable(cursor)) continue;
        const ClangType type = cursor.type();
        if (type.space() == space && type.kind() != CXType_OCLSampler) {
            data.push_back({cursor.name(), type.size(), unit.name_span(cursor)});
        }
    }
    return data;
}

/// A sampler is declared wherever an integer becomes one. Clang repeats the initialiser of a
/// program-scope sampler at each use, so those that start at one place count once.
std::vector<Span> samplers_declared_in(const Unit& unit, const std::vector<Cursor>& code) {
    std::vector<Cursor> found;
    std::vector<Span> places;
    for (const Cursor& cursor : code) {
        if (!cursor.is_expression() || cursor.type().kind() != CXType_OCLSampler) continue;
        const std::vector<Cursor> parts = cursor.children();
        if (parts.size() != 1 || !scalar_of(parts[0].type())) continue;
        if (std::ranges::any_of(found, [&](const Cursor& each) { return each.starts_where(parts[0]); }))
            continue;
        found.push_back(parts[0]);
        places.push_back(unit.span(parts[0]));
    }
    return places;
}

/// What a kernel reaches through calls and names, at any depth.
struct Reach {
    /// The kernel, the functions, and the variables outside private memory.
    std::vector<Cursor> definitions;
    /// All that is inside those.
    std::vector<Cursor> code;
};

Reach reach_of(const Cursor& kernel) {
    Reach reach{{kernel}};
    std::unordered_set<Cursor, CursorHash> seen{kernel};
    for (size_t next = 0; next < reach.definitions.size(); ++next) {
        for (const Cursor& cursor : reach.definitions[next].descendants()) {
            reach.code.push_back(cursor);
            if (cursor.kind() != CXCursor_DeclRefExpr && cursor.kind() != CXCursor_VarDecl) continue;
            const Cursor target = cursor.definition().is_null() ? cursor.referenced() : cursor.definition();
            const bool lasting =
                target.kind() == CXCursor_VarDecl && target.type().space() != ClangSpace::private_memory;
            const bool has_code = target.kind() == CXCursor_FunctionDecl && target.is_definition();
            if ((lasting || has_code) && seen.insert(target).second) reach.definitions.push_back(target);
        }
    }
    return reach;
}

bool points_to_const(const ClangType& type) {
    return type.is_array() ? type.is_const() : type.is_pointer() && type.inner().is_const();
}

/// With `in_union`, only a pointer that shares its bytes with something else counts.
bool holds_pointer(const ClangType& type, bool in_union = false) {
    if (type.is_array()) return holds_pointer(type.inner(), in_union);
    if (type.kind() != CXType_Record) return type.is_pointer() && !in_union;
    return std::ranges::any_of(type.fields(), [&](const Cursor& field) {
        return holds_pointer(field.type(), in_union && !type.is_union());
    });
}

/// Whether `cursor` is a hole in the type system, through which a pointer to const can become one
/// that is written through: a cast, a union, the pointer's own bytes read as another type, or assembly.
bool may_drop_const(const Cursor& cursor) {
    if (cursor.kind() == CXCursor_AsmStmt) return true;
    if (!cursor.is_expression()) return false;
    const ClangType to = cursor.type();
    if (holds_pointer(to.is_pointer() ? to.inner() : to, true)) return true;
    if (cursor.kind() != CXCursor_CStyleCastExpr && cursor.kind() != CXCursor_UnexposedExpr) return false;
    const std::vector<Cursor> parts = cursor.children();
    if (parts.empty() || to.kind() == CXType_Bool || to.kind() == CXType_Void) return false;
    const ClangType from = parts.back().type();
    if (points_to_const(from) && !points_to_const(to)) return true;
    return from.is_pointer() && to.is_pointer() &&
           (holds_pointer(from.inner()) || holds_pointer(to.inner())) &&
           readable_spelling(from.inner().canonical()) != readable_spelling(to.inner().canonical());
}

/// Sets the most that a kernel can do, from the names and casts in all that it reaches. This holds also
/// for code that the IR leaves out. `unseen_code_prints` says what to assume of a function in `doubts`.
void assume_the_worst(const Reach& reach, const CursorMap<std::string>& doubts, bool unseen_code_prints,
                      unsigned language_version, KernelInfo& kernel) {
    bool has_unseen_code =
        std::ranges::any_of(reach.definitions, [&](const Cursor& each) { return doubts.contains(each); });
    for (const Cursor& cursor : reach.code) {
        if (cursor.kind() != CXCursor_CallExpr) continue;
        has_unseen_code |= doubts.contains(cursor.referenced());
        kernel.may_print |= cursor.name().ends_with("printf");
    }
    kernel.may_print |= has_unseen_code && unseen_code_prints;
    if (has_unseen_code && language_version >= 200)
        kernel.may_read_variables = kernel.may_write_variables = true;
    if (!has_unseen_code && std::ranges::none_of(reach.code, may_drop_const)) return;
    for (Parameter& each : kernel.parameters)
        each.usage.may_write |= each.kind == Parameter::Kind::pointer && each.space != AddressSpace::constant;
}

}  // namespace

std::vector<Cursor> kernels_among(const std::vector<Cursor>& declarations) {
    std::vector<Cursor> kernels;
    std::unordered_set<Cursor, CursorHash> seen;
    for (const Cursor& each : declarations) {
        if (declares_kernel(each) && seen.insert(each.definition()).second)
            kernels.push_back(each.definition());
    }
    return kernels;
}

std::vector<Cursor> read_declarations(const Unit& unit, const std::vector<Cursor>& declarations,
                                      const CursorMap<std::string>& doubts, ProgramInfo& program) {
    const ProgramSource& source = unit.source();
    TypeReader types(unit, declarations);
    for (const Cursor& declaration : declarations) types.add_names(declaration, program);
    program.constant_data = static_data_among(unit, declarations, ClangSpace::constant);
    if (source.language_version >= 200)
        program.global_data = static_data_among(unit, with_descendants(declarations), ClangSpace::global);

    const auto groups = required_groups(unit, declarations);
    const bool unseen_code_prints = !source.cacheable || source.text.find("printf") != std::string::npos;
    std::vector<Cursor> definitions = kernels_among(declarations);
    for (const Cursor& definition : definitions) {
        KernelInfo kernel{definition.name(), unit.name_span(definition)};
        for (const Cursor& parameter : definition.arguments())
            kernel.parameters.push_back(read_parameter(unit, parameter, types));
        if (groups.contains(kernel.name)) {
            kernel.required_group = groups.at(kernel.name);
            if (!kernel.required_group)
                program.not_understood.push_back("the reqd_work_group_size of '" + kernel.name +
                                                 "': libclang cannot evaluate it");
        }
        const Reach reach = reach_of(definition);
        kernel.local_data = static_data_among(unit, reach.definitions, ClangSpace::local);
        kernel.constant_data = static_data_among(unit, reach.definitions, ClangSpace::constant);
        kernel.declared_samplers = samplers_declared_in(unit, reach.code);
        kernel.may_read_variables = kernel.may_write_variables = !program.global_data.empty();
        assume_the_worst(reach, doubts, unseen_code_prints, source.language_version, kernel);
        program.kernels.push_back(std::move(kernel));
    }
    return definitions;
}

}  // namespace clpipe::reflection
