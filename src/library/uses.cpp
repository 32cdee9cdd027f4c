#include "library/uses.hpp"

#include <algorithm>
#include <map>

#include "base/overloaded.hpp"
#include "expr/evaluate.hpp"
#include "kernel/slices.hpp"

namespace clpipe {
namespace {

using reflection::Slice;

void note_value(const Binding& binding, const KernelInfo& kernel, size_t parameter, PipelineUses& uses) {
    Dependencies needs;
    collect_dependencies(binding.expr, needs);
    if (needs.variables.empty() || (binding.type->is_numeric() && is_floating(binding.type->scalar))) return;
    if (!kernel.code) {
        uses.variable_decides_time = true;
        return;
    }
    const reflection::KernelIr& ir = kernel.code->get(Slice::values);
    for_each_instruction(ir.code, [&](const reflection::Instruction& each) {
        uses.variable_decides_check |= is_division(each.op) && !ir.registers[each.b].known;
        uses.variable_decides_time |= each.op == reflection::Opcode::loop;
    });
    uses.variable_decides_check |=
        kernel.code->needs(Slice::operations, parameter) || kernel.code->needs(Slice::meetings, parameter);
}

}  // namespace

PipelineUses uses_in(const Pipeline& pipeline) {
    PipelineUses uses{std::vector<ResourceUse>(pipeline.resources.size())};
    std::map<uint32_t, ResourceUse> by_slot;
    const auto use_of = [&](const Expr& data) -> ResourceUse& {
        return by_slot[selected_resource(data)->slot];
    };
    const auto note_launch = [&](const RunStep& run) {
        const KernelInfo& kernel = *pipeline.kernels[run.kernel].info;
        for (size_t i = 0; i < run.bindings.size(); ++i) {
            const Binding& binding = run.bindings[i];
            if (binding.kind == Binding::Kind::value) note_value(binding, kernel, i, uses);
            if (binding.kind != Binding::Kind::memory) continue;
            use_of(binding.expr).is_written |= kernel.parameters[i].usage.may_write;
            use_of(binding.expr).is_divided |= binding.expr->kind != ExprNode::Kind::resource;
        }
    };
    const Overloaded note{
        note_launch,
        [&](const OneOf<FillDecl, CopyDecl> auto& writer) { use_of(writer.target).is_written = true; },
        [&](const SwapStep& swap) {
            by_slot[swap.first] = by_slot[swap.second] = {true, true, true};
        },
        [&](const CallStep& call) {
            for (const CallStep::Slice& slice : call.slices) {
                use_of(slice.expr).is_written |= by_slot[slice.slot].is_written;
                use_of(slice.expr).is_divided = true;
            }
        },
        [](const OneOf<OpaqueStep, SaveDecl, PrintDecl, ExpectDecl, AssertDecl, BreakDecl, SetStep, ForStep,
                       DoStep> auto&) {},
    };
    // Backwards, so that a call comes after the steps that use its slices.
    std::for_each(pipeline.steps.rbegin(), pipeline.steps.rend(),
                  [&](const Step& step) { std::visit(note, step.action); });
    for (ResourceId id; id < uses.resources.size(); ++id) uses.resources[id] = by_slot[id];
    for (ResourceId id; id < uses.resources.size(); ++id) {
        ResourceUse& under = uses.resources[pipeline.memory_of(id)];
        under.is_written |= by_slot[id].is_written;
        under.is_divided |= pipeline.resources[id].over.has_value();
    }
    return uses;
}

}  // namespace clpipe
