#include <array>

#include "plan/plan.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

PlanAssumption in_words(const Assumption& assumption, const KernelInfo& kernel, unsigned dimensions) {
    using Kind = Assumption::Kind;
    constexpr auto kinds =
        std::to_array<std::string_view>({"restrict", "aligned", "constant", "local", "global"});
    PlanAssumption words{.kind = kinds[static_cast<size_t>(assumption.kind)],
                         .obstacle = assumption.obstacle};
    if (assumption.kind <= Kind::constant) words.parameter = kernel.parameters[assumption.parameter].name;
    if (!assumption.obstacle.empty()) return words;
    if (assumption.kind >= Kind::group) words.value = to_string(assumption.size, dimensions);
    if (assumption.offset != Size3{}) words.value += " from " + to_string(assumption.offset, dimensions);
    if (assumption.kind == Kind::constant)
        words.value = to_string(load(kernel.parameters[assumption.parameter].type,
                                     reinterpret_cast<const std::byte*>(assumption.size.data())));
    return words;
}

void add_to_nodes(std::vector<PlanNode>& nodes, const Specialization& all, const Pipeline& pipeline) {
    for (PlanNode& node : nodes) {
        add_to_nodes(node.body, all, pipeline);
        const auto found = all.steps.find(node.step->id);
        if (found == all.steps.end() || !node.first_launch) continue;
        const SpecializedStep& step = found->second;
        PlanSpecialization& shown = node.specialization.emplace();
        shown.obstacle = step.variant ? all.variants[*step.variant].obstacle : step.obstacle;
        if (step.variant && !shown.obstacle.empty()) continue;
        if (step.variant) shown.variant = *step.variant + 1;
        const Launch& launch = *node.first_launch;
        for (const Assumption& each : step.assumptions)
            shown.assumptions.push_back(
                in_words(each, *pipeline.kernels[launch.kernel].info, launch.range.dimensions));
    }
}

}  // namespace

void add_specialization(Plan& plan, const Specialization& specialization) {
    add_to_nodes(plan.nodes, specialization, plan.pipeline);
}

}  // namespace clpipe
