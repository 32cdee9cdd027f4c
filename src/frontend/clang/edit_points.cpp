#include <algorithm>

#include "frontend/clang/stages.hpp"

namespace clpipe::reflection {
namespace {

void find_offsets(const Unit& unit, const Cursor& kernel, Leeway& leeway) {
    leeway.name_offset = unit.offset_of_token(kernel, kernel.name());
    leeway.body_offset = unit.offset_of_token(kernel.body(), "{");
    if (!leeway.body_offset) leeway.edit_obstacle = "a macro makes its body";
    const std::vector<Cursor> parameters = kernel.arguments();
    leeway.parameters.resize(parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
        Leeway::OfParameter& parameter = leeway.parameters[i];
        parameter.offset = unit.offset_of_token(parameters[i], parameters[i].name());
        if (parameters[i].type().is_array()) parameter.obstacle = "it is declared as an array";
        if (!parameter.offset) parameter.obstacle = "a macro declares it";
    }
}

}  // namespace

void find_edit_points(const Unit& unit, const std::vector<Cursor>& declarations,
                      const std::vector<Cursor>& kernels, ProgramInfo& program) {
    for (size_t i = 0; i < kernels.size(); ++i) find_offsets(unit, kernels[i], program.leeways[i]);
    for (const Cursor& call : with_descendants(declarations)) {
        if (call.kind() != CXCursor_CallExpr) continue;
        const auto called = std::ranges::find(kernels, call.referenced().definition());
        if (called != kernels.end())
            program.leeways[called - kernels.begin()].edit_obstacle =
                "it is also called at " + unit.span(call).where();
    }
}

}  // namespace clpipe::reflection
