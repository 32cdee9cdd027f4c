#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_map>

#include "base/overloaded.hpp"
#include "pipeline/resolve/call.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

/// Moves the tables of a resolved callee to the ends of the caller's, and renumbers what refers to them.
///
/// A name that is bound to a whole resource becomes the caller's name. So if the callee swaps it with a
/// buffer of its own, the caller's name follows the result, and nothing is copied. A name that is bound to a
/// slice becomes one of `Pipeline::slices`. A slice cannot change places with a buffer, so there a name that
/// is swapped keeps its own buffer, which is copied from the slice before the steps and back after them.
/// So does a buffer under an image of the caller, since the image would not follow the swap.
class Inliner {
public:
    Inliner(Resolver& callee, const std::string& scope, Pipeline& caller)
        : callee_(callee),
          from_(callee.pipeline),
          to_(caller),
          scope_(scope),
          id_(caller.steps.back().id),
          first_variable_(static_cast<uint32_t>(caller.variables.size())),
          first_sampler_(static_cast<uint32_t>(caller.samplers.size())),
          first_queue_(static_cast<uint32_t>(caller.queues.size())),
          first_slice_(static_cast<uint32_t>(caller.slices.size())) {
        for (const Step& step : from_.steps) {
            if (const auto* swap = std::get_if<SwapStep>(&step.action))
                swapped_.insert({swap->first, swap->second});
        }
    }

    void run(const std::vector<Passed>& arguments) {
        for (const Passed& each : arguments) require_swappable(each, arguments);
        move_declarations();
        move_resources(arguments);
        move_programs();
        pass_values(arguments);
        for (const auto& [slice, own] : staged_) add_copy(slice, own);
        move_steps();
        for (const auto& [slice, own] : staged_) add_copy(own, slice);

        Step& step = to_.steps[id_];
        if (!step.has_id) step.label += " " + scope_;
        step.descendants = static_cast<uint32_t>(to_.steps.size() - id_ - 1);
        step.action = std::move(call_);
    }

private:
    std::optional<uint32_t> bound_slot(const Passed& argument) const {
        return callee_.index_of(argument.bound.name.text, Resolver::Symbol::Kind::resource);
    }

    void require_swappable(const Passed& argument, const std::vector<Passed>& all) {
        const auto slot = bound_slot(argument);
        if (!slot || !swapped_.contains(Slot(*slot))) return;
        const Expr& given = std::get<Expr>(argument.value);
        const auto refuse = [&](const std::string& problem, const char* help) {
            fail(error("swap-mismatch", given->span,
                       fmt::format("{} swaps '{}'{}", from_.path.filename().string(),
                                   argument.bound.name.text, problem))
                     .note("it is declared here", from_.resources[*slot].name.span)
                     .help(help));
        };
        if (!from_.resources[*slot].broken && callee_.fixed_shape(*slot, {}) == nullptr)
            refuse(" with another shape, which a bound name cannot take",
                   "let it swap only buffers of its own");
        for (const Passed& other : all) {
            if (&other == &argument || !bound_slot(other) || given->kind != ExprNode::Kind::resource ||
                selected_resource(std::get<Expr>(other.value))->slot != given->slot)
                continue;
            refuse(
                fmt::format(", so '{}' cannot be bound to '{}' as well", given->name, other.bound.name.text),
                "bind a copy to one of the two");
        }
    }

    std::string scoped(const std::string& name) const { return scope_ + "/" + name; }

    AllowList inside(AllowList allow) const {
        allow.calls.push_back(to_.steps[id_].span);
        return allow;
    }

    void move_declarations() {
        call_.first_variable = first_variable_;
        call_.variable_count = static_cast<uint32_t>(from_.variables.size());
        for (const std::string& name : from_.variables) to_.variables.push_back(scoped(name));
        for (const std::string& name : from_.queues) to_.queues.push_back(scoped(name));
        for (const Sampler& sampler : from_.samplers)
            to_.samplers.push_back({sampler, inside(sampler.allow)});
        std::ranges::copy(from_.structs, std::back_inserter(to_.structs));
        for (const BoundSlice& slice : from_.slices) to_.slices.push_back({slice, scoped(slice.name)});
    }

    /// Equal calls share a program, unless it has variables, which belong to the call.
    uint32_t move_program(Program& program) {
        const auto is_equal = [&](const Program& other) {
            return other.info && other.device == program.device && other.source.span == program.source.span &&
                   other.source.options == program.source.options && other.source.text == program.source.text;
        };
        const auto twin = std::ranges::find_if(to_.programs, is_equal);
        if (twin != to_.programs.end() && program.info && !program.has_state())
            return static_cast<uint32_t>(twin - to_.programs.begin());
        program.allow = inside(program.allow);
        to_.programs.push_back(program);
        return static_cast<uint32_t>(to_.programs.size() - 1);
    }

    void move_programs() {
        std::vector<uint32_t> programs;
        programs.reserve(from_.programs.size());
        for (Program& program : from_.programs) programs.push_back(move_program(program));
        for (const Kernel& kernel : from_.kernels) {
            const uint32_t program = programs[kernel.program];
            const auto index = kernel.info - from_.programs[kernel.program].info->kernels.data();
            const Kernel moved{program, to_.programs[program].info->kernels.data() + index};
            const auto twin = std::ranges::find(to_.kernels, moved);
            kernels_.emplace_back(twin - to_.kernels.begin());
            if (twin == to_.kernels.end()) to_.kernels.push_back(moved);
        }
    }

    void move_resources(const std::vector<Passed>& arguments) {
        std::vector<Expr> given(from_.resources.size());
        for (const Passed& each : arguments) {
            if (const auto slot = bound_slot(each)) given[*slot] = std::get<Expr>(each.value);
        }
        call_.first_own = Slot(to_.resources.size());
        for (Slot slot; slot < given.size(); ++slot) slots_.push_back(move_resource(slot, given[slot]));
        call_.own_count = static_cast<uint32_t>(to_.resources.size() - call_.first_own);
        for (Slot slot; slot < given.size(); ++slot) {
            if (const auto over = from_.resources[slot].over)
                keep_over(slot, given[slot], Slot(*over), given[*over]);
        }
    }

    /// An image over a buffer has to share that memory afterwards too.
    void keep_over(Slot image, const Expr& given_image, Slot buffer, const Expr& given_buffer) {
        const ResourceId under(moved(buffer));
        std::optional<ResourceId>& over = to_.resources[moved(image)].over;
        if (!given_image && under < first_slice_slot) over = under;
        if (over == under && (!given_image || given_buffer)) return;
        fail(error("binding-mismatch", (given_image ? given_image : given_buffer)->span,
                   fmt::format("'{}' lies over '{}', but what is bound here would not share its memory",
                               from_.resources[image].name.text, from_.resources[buffer].name.text))
                 .note("it is declared here", from_.resources[image].name.span)
                 .help("bind a whole buffer, and leave the image unbound"));
    }

    /// `given` is null for a resource that is not bound.
    Slot move_resource(Slot slot, const Expr& given) {
        const auto lies_over_it = [&](const Resource& image) {
            return image.over == ResourceId(given->slot);
        };
        if (given && given->kind == ExprNode::Kind::resource &&
            !(swapped_.contains(slot) && std::ranges::any_of(to_.resources, lies_over_it)))
            return Slot(given->slot);
        Resource resource = from_.resources[slot];
        resource.name.text = scoped(resource.name.text);
        resource.allow = inside(resource.allow);
        resource.over.reset();
        const Slot own(to_.resources.size());
        if (given) {
            const Slot slice(first_slice_slot + to_.slices.size());
            to_.slices.push_back({resource, resource.name.text});
            call_.slices.push_back({slice, given});
            if (!swapped_.contains(slot)) return slice;
            const auto named = [&](Slot name) {
                return make_expr({.kind = ExprNode::Kind::resource,
                                  .slot = name,
                                  .span = given->span,
                                  .name = resource.name.text});
            };
            staged_.emplace_back(named(slice), named(own));
        }
        to_.resources.push_back(std::move(resource));
        return own;
    }

    void pass_values(const std::vector<Passed>& arguments) {
        for (const Passed& each : arguments) {
            if (const auto variable =
                    callee_.index_of(each.bound.name.text, Resolver::Symbol::Kind::variable))
                call_.values.push_back({first_variable_ + *variable, each.value});
        }
        for (const Condition& each : callee_.open_constraints)
            call_.constraints.push_back({moved(each.test), each.text});
    }

    void add_copy(const Expr& source, const Expr& target) {
        const StepId id(to_.steps.size());
        AllowList allow{to_.steps[id_].allow.codes, id + 1};
        // The slice may be only an output.
        allow.codes.emplace_back(Code("never-written"));
        to_.steps.push_back({.id = id,
                             .label = "copy " + source->name,
                             .is_init = true,
                             .span = source->span,
                             .parent = id_,
                             .allow = std::move(allow),
                             .action = CopyDecl{source, target}});
        call_.body.push_back(id);
    }

    void move_steps() {
        const size_t first = to_.steps.size();
        const auto shift = [&](StepId& id) { id = StepId(first + id); };
        std::ranges::for_each(from_.body, shift);
        call_.body.insert(call_.body.end(), from_.body.begin(), from_.body.end());
        for (Step& step : from_.steps) {
            shift(step.id);
            step.parent = step.parent ? StepId(first + *step.parent) : id_;
            std::ranges::for_each(step.after, shift);
            if (Block* body = step.body()) std::ranges::for_each(*body, shift);
            step.label = scoped(step.label);
            if (step.queue) *step.queue += first_queue_;
            step.allow = inside(std::move(step.allow));
            step.allow.owner = step.id + 1;
            if (!step.specialize) step.specialize = to_.steps[id_].specialize;
            step.condition = moved(step.condition);
            for_each_expression(step.action,
                                [&](Expr& expr, const std::vector<Name>&) { expr = moved(expr); });
            renumber(step.action);
            to_.steps.push_back(std::move(step));
        }
    }

    void renumber(Action& action) const {
        std::visit(Overloaded{
                       [&](RunStep& run) {
                           run.kernel = kernels_[run.kernel];
                           for (KernelId& each : run.part_kernels) each = kernels_[each];
                           for (Binding& binding : run.bindings) binding.sampler += first_sampler_;
                       },
                       [&](SwapStep& swap) {
                           swap = {moved(swap.first), moved(swap.second)};
                       },
                       [&](SetStep& set) {
                           for (SetStep::Assignment& each : set.assignments) each.variable += first_variable_;
                       },
                       [&](ForStep& loop) { loop.variable += first_variable_; },
                       [&](CallStep& call) {
                           for (CallStep::Assignment& each : call.values) each.variable += first_variable_;
                           for (CallStep::Slice& each : call.slices) each.slot = moved(each.slot);
                           call.first_variable += first_variable_;
                           if (call.own_count > 0) call.first_own = moved(call.first_own);
                       },
                       [](OneOf<OpaqueStep, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl,
                                BreakDecl, DoStep> auto&) {},
                   },
                   action);
    }

    Slot moved(Slot slot) const {
        return slot >= first_slice_slot ? Slot(slot + first_slice_) : slots_[slot];
    }

    Expr moved(const Expr& expr) {
        if (!expr || expr->kind == ExprNode::Kind::constant) return expr;
        // Trees share their parts, and go on doing so.
        if (const auto known = moved_.find(expr); known != moved_.end()) return known->second;
        const auto copy = std::make_shared<ExprNode>(*expr);
        if (copy->kind == ExprNode::Kind::resource) copy->slot = moved(Slot(copy->slot));
        if (copy->kind == ExprNode::Kind::variable) copy->slot += first_variable_;
        for (Expr& operand : copy->operands) operand = moved(operand);
        copy->over = moved(copy->over);
        return moved_[expr] = copy;
    }

    Resolver& callee_;
    Pipeline& from_;
    Pipeline& to_;
    const std::string& scope_;
    const StepId id_;
    const uint32_t first_variable_, first_sampler_, first_queue_, first_slice_;
    CallStep call_{.file = from_.path, .order = from_.order};
    std::set<Slot> swapped_;
    /// Both by the callee's number.
    std::vector<Slot> slots_;
    std::vector<KernelId> kernels_;
    /// Each swapped slice, and the buffer that stands in for it.
    std::vector<std::pair<Expr, Expr>> staged_;
    std::unordered_map<Expr, Expr> moved_;
};

}  // namespace

void inline_call(Resolver& callee, const std::vector<Passed>& arguments, const std::string& scope,
                 Pipeline& caller) {
    Inliner(callee, scope, caller).run(arguments);
}

}  // namespace clpipe
