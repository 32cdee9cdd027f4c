#include "frontend/clang/signature.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <unordered_set>

#include "frontend/clang/printed_text.hpp"
#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

bool is_kernel(const Cursor& function) {
    return std::ranges::any_of(function.children(), [](const Cursor& child) {
        return child.kind() == CXCursor_UnexposedAttr &&
               (child.token() == "kernel" || child.token() == "__kernel");
    });
}

/// The values of a list of three constant expressions. Numbers are read at once; anything else is
/// compiled after the source, where its names are known.
std::optional<Size3> evaluate_sizes(const Unit& unit, const std::string& list) {
    Size3 sizes{};
    if (list.find_first_not_of("0123456789, ") == std::string::npos) {
        std::sscanf(list.c_str(), "%" SCNu64 ",%" SCNu64 ",%" SCNu64, sizes.data(), &sizes[1], &sizes[2]);
        return sizes;
    }
    ProgramSource extended = unit.source();
    extended.text += "constant unsigned clpipe_sizes[] = {" + list + "};\n";
    const Unit evaluated(extended, unit.dialect());
    const std::vector<Cursor> declarations = evaluated.declarations();
    if (declarations.empty() || declarations.back().name() != "clpipe_sizes") return std::nullopt;
    const std::vector<Cursor> items =
        Cursor{libclang().Cursor_getVarDeclInitializer(declarations.back().raw)}.children();
    for (size_t d = 0; d < sizes.size(); ++d) {
        const auto value = d < items.size() ? items[d].constant() : std::nullopt;
        if (!value) return std::nullopt;
        sizes[d] = *value;
    }
    return sizes;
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
    };
    constexpr std::array<ImageTypes, 5> image_types{{
        {ImageKind::image1d, CXType_OCLImage1dRO, CXType_OCLImage1dWO, CXType_OCLImage1dRW},
        {ImageKind::image2d, CXType_OCLImage2dRO, CXType_OCLImage2dWO, CXType_OCLImage2dRW},
        {ImageKind::image3d, CXType_OCLImage3dRO, CXType_OCLImage3dWO, CXType_OCLImage3dRW},
        {ImageKind::image1d_array, CXType_OCLImage1dArrayRO, CXType_OCLImage1dArrayWO,
         CXType_OCLImage1dArrayRW},
        {ImageKind::image2d_array, CXType_OCLImage2dArrayRO, CXType_OCLImage2dArrayWO,
         CXType_OCLImage2dArrayRW},
    }};
    for (const ImageTypes& each : image_types) {
        const bool reads = type.kind() == each.read_only || type.kind() == each.read_write;
        const bool writes = type.kind() == each.write_only || type.kind() == each.read_write;
        if (!reads && !writes) continue;
        parameter.kind = Parameter::Kind::image;
        parameter.image_kind = each.kind;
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

/// A sampler is declared wherever an integer becomes one. Clang repeats the initialiser of a
/// program-scope sampler at each use, so those that start at one place count once.
std::vector<Span> samplers_declared_in(const Unit& unit, const std::vector<Cursor>& definitions) {
    std::vector<Cursor> found;
    std::vector<Span> places;
    for (const Cursor& definition : definitions) {
        for (const Cursor& cursor : definition.descendants()) {
            if (!cursor.is_expression() || cursor.type().kind() != CXType_OCLSampler) continue;
            const std::vector<Cursor> parts = cursor.children();
            if (parts.size() != 1 || !scalar_of(parts[0].type())) continue;
            if (std::ranges::any_of(found, [&](const Cursor& each) { return each.starts_where(parts[0]); }))
                continue;
            found.push_back(parts[0]);
            places.push_back(unit.span(parts[0]));
        }
    }
    return places;
}

}  // namespace

std::vector<Cursor> definitions_within_reach(const Cursor& kernel) {
    std::vector<Cursor> reached{kernel};
    std::unordered_set<Cursor, CursorHash> seen{kernel};
    for (size_t next = 0; next < reached.size(); ++next) {
        for (const Cursor& cursor : reached[next].descendants()) {
            if (cursor.kind() != CXCursor_DeclRefExpr && cursor.kind() != CXCursor_VarDecl) continue;
            const Cursor target = cursor.definition().is_null() ? cursor.referenced() : cursor.definition();
            const bool lasting =
                target.kind() == CXCursor_VarDecl && target.type().space() != ClangSpace::private_memory;
            const bool has_code = target.kind() == CXCursor_FunctionDecl && target.is_definition();
            if ((lasting || has_code) && seen.insert(target).second) reached.push_back(target);
        }
    }
    return reached;
}

std::vector<KernelDeclaration> kernels_among(const std::vector<Cursor>& declarations) {
    std::vector<KernelDeclaration> kernels;
    CursorMap<size_t> positions;
    for (const Cursor& declaration : declarations) {
        if (declaration.kind() != CXCursor_FunctionDecl || declaration.definition().is_null() ||
            !is_kernel(declaration))
            continue;
        const auto [position, added] = positions.try_emplace(declaration.definition(), kernels.size());
        if (added) kernels.push_back({declaration.definition()});
        // Each declaration shows only the attributes that are written on it.
        std::string& sizes = kernels[position->second].required_sizes;
        if (sizes.empty()) sizes = attribute_arguments(declaration, "reqd_work_group_size");
    }
    return kernels;
}

KernelInfo read_signature(const Unit& unit, const KernelDeclaration& declared, TypeReader& types,
                          ProgramInfo& program) {
    const Cursor& kernel = declared.definition;
    KernelInfo info{kernel.name(), unit.name_span(kernel)};
    for (const Cursor& parameter : kernel.arguments())
        info.parameters.push_back(read_parameter(unit, parameter, types));
    if (!declared.required_sizes.empty()) {
        info.required_group = evaluate_sizes(unit, declared.required_sizes);
        if (!info.required_group)
            program.not_understood.push_back("the reqd_work_group_size of '" + info.name +
                                             "': libclang cannot evaluate it");
    }
    const std::vector<Cursor> variables = definitions_within_reach(kernel);
    info.local_data = static_data_among(unit, variables, ClangSpace::local);
    info.constant_data = static_data_among(unit, variables, ClangSpace::constant);
    info.declared_samplers = samplers_declared_in(unit, variables);
    return info;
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

}  // namespace clpipe::reflection
