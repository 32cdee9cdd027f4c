#include "frontend/clang/signature.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <iterator>
#include <unordered_set>

#include "frontend/source/directives.hpp"

namespace clpipe::reflection {
namespace {

/// The heads of all declarations of a function, since each shows only the attributes written on it.
/// libclang exposes those of OpenCL in no other way.
std::string heads_of(const Cursor& function, const std::vector<Cursor>& declarations) {
    std::string text;
    for (const Cursor& other : declarations) {
        if (other.kind() == CXCursor_FunctionDecl && other.definition() == function)
            text += other.printed(false) + "\n";
    }
    return text;
}

std::optional<Size3> required_group_in(const std::string& heads) {
    const size_t at = heads.find("reqd_work_group_size(");
    Size3 size{};
    if (at == std::string::npos ||
        std::sscanf(heads.c_str() + heads.find('(', at), "(%" SCNu64 ",%" SCNu64 ",%" SCNu64, size.data(),
                    &size[1], &size[2]) != 3) {
        return std::nullopt;
    }
    return size;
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
    const std::string spelling = type.canonical().spelling();
    const auto says = [&](const std::string& part) { return spelling.find(part) != std::string::npos; };
    for (const ImageKind kind : {ImageKind::image1d, ImageKind::image2d, ImageKind::image3d,
                                 ImageKind::image1d_array, ImageKind::image2d_array}) {
        if (!says("image" + std::string(name_of(kind)) + "_t")) continue;
        parameter.kind = Parameter::Kind::image;
        parameter.image_kind = kind;
        parameter.image_access = says("read_write")   ? Access::read_write
                                 : says("write_only") ? Access::write_only
                                                      : Access::read_only;
        parameter.usage.may_read = parameter.image_access != Access::write_only;
        parameter.usage.may_write = parameter.image_access != Access::read_only;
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
    if (type.is_pointer() || type.is_array()) {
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

std::vector<Cursor> kernel_definitions(const std::vector<Cursor>& declarations) {
    std::vector<Cursor> kernels;
    for (const Cursor& declaration : declarations) {
        if (declaration.kind() != CXCursor_FunctionDecl) continue;
        const Cursor definition = declaration.definition();
        const std::string head = declaration.printed(false);
        const auto words = words_in(head);
        const bool is_kernel = std::any_of(words.begin(), words.end(), [](std::string_view word) {
            return word == "kernel" || word == "__kernel";
        });
        if (is_kernel && !definition.is_null() &&
            std::count(kernels.begin(), kernels.end(), definition) == 0) {
            kernels.push_back(definition);
        }
    }
    return kernels;
}

KernelInfo read_signature(const Unit& unit, const Cursor& kernel, const std::vector<Cursor>& declarations,
                          TypeReader& types) {
    KernelInfo info{kernel.name(), unit.name_span(kernel)};
    for (const Cursor& parameter : kernel.arguments())
        info.parameters.push_back(read_parameter(unit, parameter, types));
    info.required_group = required_group_in(heads_of(kernel, declarations));
    const std::vector<Cursor> variables = definitions_within_reach(kernel);
    info.local_data = static_data_among(unit, variables, ClangSpace::local);
    info.constant_data = static_data_among(unit, variables, ClangSpace::constant);
    info.declared_samplers = samplers_declared_in(unit, variables);
    return info;
}

std::vector<StaticData> global_data_of(const Unit& unit, const std::vector<Cursor>& declarations) {
    if (unit.source().language_version < 200) return {};
    std::vector<Cursor> all;
    for (const Cursor& declaration : declarations) {
        all.push_back(declaration);
        std::ranges::copy(declaration.descendants(), std::back_inserter(all));
    }
    return static_data_among(unit, all, ClangSpace::global);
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
