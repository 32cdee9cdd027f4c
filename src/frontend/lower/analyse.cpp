#include <algorithm>

#include "frontend/clang/signature.hpp"
#include "frontend/lower/lowering.hpp"
#include "kernel/passes.hpp"

namespace clpipe::reflection {
namespace {

bool points_to_const(const ClangType& type) {
    return type.is_array() ? type.is_const() : type.is_pointer() && type.inner().is_const();
}

bool holds_pointer(const ClangType& type) {
    if (type.is_array()) return holds_pointer(type.inner());
    const auto in_field = [](const Cursor& field) { return holds_pointer(field.type()); };
    return type.is_pointer() ||
           (type.kind() == CXType_Record && std::ranges::any_of(type.fields(), in_field));
}

bool holds_pointer_in_union(const ClangType& type) {
    if (type.is_array()) return holds_pointer_in_union(type.inner());
    if (type.is_union()) return holds_pointer(type);
    const auto in_field = [](const Cursor& field) { return holds_pointer_in_union(field.type()); };
    return type.kind() == CXType_Record && std::ranges::any_of(type.fields(), in_field);
}

/// Whether `cursor` is a hole in the type system, through which a pointer to const can become one
/// that is written through: a cast, a union, the pointer's own bytes read as another type, or assembly.
bool may_drop_const(const Cursor& cursor) {
    if (cursor.kind() == CXCursor_AsmStmt) return true;
    if (!cursor.is_expression()) return false;
    const ClangType to = cursor.type();
    if (holds_pointer_in_union(to.is_pointer() ? to.inner() : to)) return true;
    if (cursor.kind() != CXCursor_CStyleCastExpr && cursor.kind() != CXCursor_UnexposedExpr) return false;
    const std::vector<Cursor> parts = cursor.children();
    if (parts.empty() || to.kind() == CXType_Bool || to.kind() == CXType_Void) return false;
    const ClangType from = parts.back().type();
    if (points_to_const(from) && !points_to_const(to)) return true;
    return from.is_pointer() && to.is_pointer() &&
           (holds_pointer(from.inner()) || holds_pointer(to.inner())) &&
           readable_spelling(from.inner().canonical()) != readable_spelling(to.inner().canonical());
}

/// Sets the most that the kernel can do, from the names and casts in all the code that it reaches.
/// This holds also for code that the IR leaves out.
void assume_the_worst(const Unit& unit, const FunctionLibrary& functions, const Cursor& kernel,
                      const ProgramInfo& program, KernelInfo& info) {
    bool has_unseen_code = false;
    bool drops_const = false;
    for (const Cursor& reached : definitions_within_reach(kernel)) {
        has_unseen_code |= functions.is_doubtful(reached);
        for (const Cursor& cursor : reached.descendants()) {
            has_unseen_code |=
                cursor.kind() == CXCursor_CallExpr && functions.is_doubtful(cursor.referenced());
            drops_const = drops_const || may_drop_const(cursor);
            info.may_print |= cursor.kind() == CXCursor_CallExpr && cursor.name().ends_with("printf");
        }
    }
    const ProgramSource& source = unit.source();
    info.may_print |=
        has_unseen_code && (!source.cacheable || source.text.find("printf") != std::string::npos);
    info.may_read_variables = info.may_write_variables =
        !program.global_data.empty() || (has_unseen_code && source.language_version >= 200);
    for (Parameter& each : info.parameters) {
        const bool is_writable =
            each.kind == Parameter::Kind::pointer && each.space != AddressSpace::constant;
        each.usage.may_write |= is_writable && (has_unseen_code || drops_const);
    }
}

}  // namespace

void analyse_kernel(const Unit& unit, FunctionLibrary& functions, const Cursor& kernel, unsigned address_bits,
                    const ProgramInfo& program, KernelInfo& info) {
    assume_the_worst(unit, functions, kernel, program, info);
    std::unique_ptr<KernelIr> ir = Lowering::lower(unit, functions, kernel, address_bits, info.not_analysed);
    if (!ir) return;
    simplify(*ir);
    find_usage(*ir, info);
    prepare_for_bounds(*ir);
    for (const KernelInput& input : ir->inputs) info.parameters[input.parameter].affects_bounds = true;
    info.accesses = std::move(ir);
}

}  // namespace clpipe::reflection
