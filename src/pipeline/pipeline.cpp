#include "pipeline/pipeline.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/words.hpp"

namespace clpipe {

const Block* Step::body() const {
    return std::visit(
        Overloaded{
            [](const OneOf<ForStep, DoStep, CallStep> auto& block) { return &block.body; },
            [](const OneOf<OpaqueStep, RunStep, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl,
                           AssertDecl, BreakDecl, SwapStep, SetStep> auto&) -> const Block* {
                return nullptr;
            },
        },
        action);
}

Step::Role Step::role() const {
    return std::visit(Overloaded{
                          [](const OpaqueStep&) { return Role::opaque; },
                          [](const OneOf<RunStep, FillDecl, CopyDecl> auto&) { return Role::device_work; },
                          [](const OneOf<SaveDecl, PrintDecl> auto&) { return Role::output; },
                          [](const OneOf<ExpectDecl, AssertDecl> auto&) { return Role::check; },
                          [](const OneOf<BreakDecl, SwapStep, SetStep> auto&) { return Role::host_state; },
                          [](const CallStep&) { return Role::group; },
                          [](const ForStep&) { return Role::loop; },
                          [](const DoStep& block) { return block.test() ? Role::loop : Role::group; },
                      },
                      action);
}

std::vector<uint32_t> Step::variables_set() const {
    std::vector<uint32_t> variables;
    std::visit(Overloaded{
                   [&](const ForStep& loop) { variables.push_back(loop.variable); },
                   [&](const CallStep& call) {
                       for (const CallStep::Assignment& each : call.values)
                           variables.push_back(each.variable);
                   },
                   [&](const SetStep& set) {
                       for (const SetStep::Assignment& each : set.assignments)
                           variables.push_back(each.variable);
                   },
                   [](const OneOf<OpaqueStep, RunStep, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl,
                                  AssertDecl, BreakDecl, SwapStep, DoStep> auto&) {},
               },
               action);
    return variables;
}

std::optional<KernelId> Pipeline::kernel_on(const RunStep& run, uint32_t device) const {
    for (const KernelId kernel : run.part_kernels) {
        if (device_of(kernel) == device) return kernel;
    }
    return device_of(run.kernel) == device ? std::optional(run.kernel) : std::nullopt;
}

std::string devices_text(const Pipeline& pipeline, const DeviceProfile& only) {
    std::vector<std::string> names;
    names.reserve(pipeline.devices.size());
    for (const NamedDevice& each : pipeline.devices) names.push_back(each.profile.name);
    return names.empty() ? only.name : listing(names);
}

bool Program::has_state() const {
    return !info->global_data.empty() || std::ranges::any_of(info->kernels, &KernelInfo::may_write_variables);
}

const Step* Pipeline::call_around(StepId first, StepId second) const {
    for (std::optional<StepId> id = steps[first].parent; id; id = steps[*id].parent) {
        if (std::holds_alternative<CallStep>(steps[*id].action) && steps[*id].holds(second))
            return &steps[*id];
    }
    return nullptr;
}

Order Pipeline::order_between(StepId first, StepId second) const {
    const Step* call = call_around(first, second);
    if (call == nullptr) return order;
    const auto is_init = [&](StepId id) { return steps[id].is_init && steps[id].parent == call->id; };
    return is_init(first) || is_init(second) ? Order::inferred : std::get<CallStep>(call->action).order;
}

bool Pipeline::has_explicit_order() const {
    return order == Order::explicit_events || std::ranges::any_of(steps, [](const Step& step) {
               const auto* call = std::get_if<CallStep>(&step.action);
               return call != nullptr && call->order == Order::explicit_events;
           });
}

bool Pipeline::checks_results() const {
    return std::ranges::find(steps, Step::Role::check, &Step::role) != steps.end();
}

std::vector<Field> fields_with_padding(const TypeInfo& record) {
    std::vector<Field> fields;
    uint64_t end = 0;
    const auto pad_to = [&](uint64_t offset) {
        if (offset > end) fields.push_back({"", array_type(numeric_type(Scalar::u8), offset - end), end, {}});
    };
    for (const Field& field : record.fields) {
        pad_to(field.offset);
        fields.push_back(field);
        end = std::max(end, field.offset + field.type->size);
    }
    pad_to(record.size);
    return fields;
}

}  // namespace clpipe
