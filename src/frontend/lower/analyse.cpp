#include "frontend/lower/analyse.hpp"

#include <algorithm>

#include "frontend/clang/signature.hpp"
#include "frontend/lower/lowering.hpp"
#include "kernel/prepare.hpp"
#include "kernel/simplify.hpp"
#include "kernel/usage.hpp"

namespace clpipe::reflection {
namespace {

bool points_to_const(const ClangType& type) {
    return type.is_array() ? type.is_const() : type.is_pointer() && type.inner().is_const();
}

/// Whether `cursor` turns a pointer to const into something that can be written through.
bool drops_const(const Cursor& cursor) {
    if (cursor.kind() != CXCursor_CStyleCastExpr && cursor.kind() != CXCursor_UnexposedExpr) return false;
    const ClangType to = cursor.type();
    if (points_to_const(to) || to.kind() == CXType_Bool || to.kind() == CXType_Void) return false;
    const std::vector<Cursor> parts = cursor.children();
    return !parts.empty() && points_to_const(parts.back().type());
}

/// `const` is a promise about code that is not followed only if no cast in reach takes it back.
void distrust_const(const Cursor& kernel, std::vector<Parameter>& parameters) {
    const auto is_protected = [](const Parameter& each) {
        return each.kind == Parameter::Kind::pointer && each.space != AddressSpace::constant &&
               !each.usage.may_write;
    };
    if (std::none_of(parameters.begin(), parameters.end(), is_protected)) return;
    for (const Cursor& reached : definitions_within_reach(kernel)) {
        const std::vector<Cursor> inside = reached.descendants();
        if (std::none_of(inside.begin(), inside.end(), drops_const)) continue;
        for (Parameter& parameter : parameters) parameter.usage.may_write |= is_protected(parameter);
        return;
    }
}

}  // namespace

void analyse_kernel(const Unit& unit, FunctionLibrary& functions, const Cursor& kernel, unsigned address_bits,
                    KernelInfo& info) {
    distrust_const(kernel, info.parameters);
    std::unique_ptr<AccessModel> model = Lowering::lower(unit, functions, kernel, address_bits);
    if (!model) return;
    simplify(*model);
    find_usage(*model, info.parameters);
    prepare_for_bounds(*model);
    for (const KernelInput& input : model->inputs) info.parameters[input.parameter].affects_bounds = true;
    info.accesses = std::move(model);
}

}  // namespace clpipe::reflection
