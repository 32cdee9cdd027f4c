#include "pipeline/resolve/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/catalog.hpp"
#include "base/overloaded.hpp"
#include "pipeline/resolve/call.hpp"

namespace clpipe {
namespace {

void collect_swaps(const std::vector<StepDecl>& steps, const Resolver& resolver,
                   std::vector<SwapStep>& swaps) {
    for (const StepDecl& step : steps) {
        if (const auto* inside = steps_inside(step)) collect_swaps(*inside, resolver, swaps);
        const auto* swap = std::get_if<SwapDecl>(&step.action);
        if (swap == nullptr) continue;
        const auto a = resolver.index_of(swap->first.text, Resolver::Symbol::Kind::resource);
        const auto b = resolver.index_of(swap->second.text, Resolver::Symbol::Kind::resource);
        if (a && b) swaps.push_back({Slot(*a), Slot(*b)});
    }
}

/// For each name: can swaps make it stand for a resource of another shape?
std::vector<bool> reshaped_names(const Resolver& resolver) {
    std::vector<SwapStep> swaps;
    collect_swaps(resolver.document.steps, resolver, swaps);
    const std::vector<Resource>& resources = resolver.pipeline.resources;
    std::vector<std::vector<Slot>> partners(resources.size());
    std::vector<Slot> reached;
    for (const auto& [a, b] : swaps) {
        partners[a].push_back(b);
        partners[b].push_back(a);
        if (resources[a].layout.shape != resources[b].layout.shape) reached.push_back(a);
    }
    std::vector<bool> reshaped(resources.size());
    while (!reached.empty()) {
        const Slot name = reached.back();
        reached.pop_back();
        if (!reshaped[name]) reached.insert(reached.end(), partners[name].begin(), partners[name].end());
        reshaped[name] = true;
    }
    return reshaped;
}

class StepResolver {
public:
    explicit StepResolver(Resolver& resolver) : resolver_(resolver), pipeline_(resolver.pipeline) {}

    void resolve() {
        Block inits = resolve_inits();
        resolver_.begin_steps(reshaped_names(resolver_));
        Block written = resolve_block(resolver_.document.steps, std::nullopt, false);
        for (const auto& [step, names] : waits_) link(pipeline_.steps[step], *names);
        order_inits(pipeline_, inits, resolver_.diagnostics);
        order_block(pipeline_, written, resolver_.diagnostics);
        pipeline_.body = std::move(inits);
        pipeline_.body.insert(pipeline_.body.end(), written.begin(), written.end());
    }

private:
    Block resolve_inits() {
        Block inits;
        for (ResourceId id; id < pipeline_.resources.size(); ++id) {
            const ResourceDecl& declaration = resolver_.document.resources[id];
            const bool owns_name =
                resolver_.index_of(declaration.name.text, Resolver::Symbol::Kind::resource) == uint32_t{id};
            const std::optional<DataSpec>& init = resolver_.given.init_of(declaration);
            if (!init || pipeline_.resources[id].broken || !owns_name) continue;
            inits.emplace_back(pipeline_.steps.size());
            Step step{.id = inits.back(),
                      .label = "init " + declaration.name.text,
                      .is_init = true,
                      .span = init->span,
                      .allow = {pipeline_.allow.codes, inits.back() + 1}};
            step.action = resolve_init(declaration.name, *init, step, resolver_);
            pipeline_.steps.push_back(std::move(step));
        }
        return inits;
    }

    Block resolve_block(const std::vector<StepDecl>& steps, std::optional<StepId> parent, bool switched_off) {
        Block block;
        block.reserve(steps.size());
        for (const StepDecl& step : steps) block.push_back(resolve_step(step, parent, switched_off));
        return block;
    }

    StepId resolve_step(const StepDecl& declaration, std::optional<StepId> parent, bool switched_off) {
        Step step = common_keys(declaration, parent);
        Diagnostics problems;
        resolver_.warn_in_step = [&](const Diagnostic& problem) { problems.report(problem, step.allow); };
        step.devices = parent ? pipeline_.steps[*parent].devices : resolver_.default_devices;
        problems.attempt(
            [&] { step.devices = resolve_shares(declaration.devices, step.devices, resolver_); });
        resolver_.current_device = step.device();
        if (declaration.condition) {
            Expr condition = constant_expr({}, declaration.condition->span);
            problems.attempt([&] {
                const Expr bound = bind_in_step(declaration.condition, step, resolver_);
                require_one_answer(bound);
                condition = bound;
            });
            step.condition = condition;
        }
        step.is_else = declaration.is_else;
        if (step.is_else) step.condition = pipeline_.steps[*parent + 1].condition;
        if (step.condition && step.condition->kind == ExprNode::Kind::constant) {
            const Value& truth = step.condition->value;
            switched_off = switched_off || (truth.is_number() && to_boolean(truth, {}) == step.is_else);
        }
        step.action = resolve_action(declaration, step, resolver_, problems);
        resolver_.warn_in_step = nullptr;
        check_loop_variable(step, declaration, problems);
        // A step that is switched off may be meant for other types or kernels, so only a misspelt name
        // counts.
        for (const Diagnostic& problem : problems.all()) {
            if (!switched_off || problem.code == "unknown-name" || problem.code == "unknown-device")
                resolver_.diagnostics.add(problem);
        }
        const StepId id = step.id;
        pipeline_.steps.push_back(std::move(step));
        if (const auto* inside = steps_inside(declaration))
            adopt(id, resolve_block(*inside, id, switched_off));
        if (const auto* call = std::get_if<CallDecl>(&declaration.action))
            resolve_call(*call, switched_off, resolver_);
        return id;
    }

    Step common_keys(const StepDecl& declaration, std::optional<StepId> parent) {
        Step step{.id = StepId(pipeline_.steps.size()), .span = declaration.span, .parent = parent};
        step.allow = {(parent ? pipeline_.steps[*parent].allow : pipeline_.allow).codes, step.id + 1};
        add_codes(declaration.allow, step.allow, resolver_.diagnostics);
        step.specialize = declaration.specialize ? declaration.specialize
                          : parent               ? pipeline_.steps[*parent].specialize
                                                 : resolver_.document.specialize;
        if (declaration.id) name_step(step, *declaration.id);
        if (!declaration.after.empty()) waits_.emplace_back(step.id, &declaration.after);
        if (declaration.queue) {
            const auto [entry, added] = queues_.try_emplace(declaration.queue->text, pipeline_.queues.size());
            if (added) pipeline_.queues.push_back(entry->first);
            step.queue = entry->second;
        }
        return step;
    }

    void name_step(Step& step, const Name& id) {
        step.label = id.text;
        step.has_id = true;
        const auto [entry, added] = ids_.try_emplace(id.text, step.id);
        if (added) return;
        resolver_.diagnostics.add(
            error("duplicate-id", id.span, fmt::format("two steps have the id '{}'", id.text))
                .note("this is the first", pipeline_.steps[entry->second].span)
                .help("rename one of them"));
    }

    void check_loop_variable(const Step& step, const StepDecl& declaration, Diagnostics& problems) const {
        const auto* loop = std::get_if<ForStep>(&step.action);
        for (auto outer = step.parent; loop != nullptr && outer; outer = pipeline_.steps[*outer].parent) {
            const auto* around = std::get_if<ForStep>(&pipeline_.steps[*outer].action);
            if (around == nullptr || around->variable != loop->variable) continue;
            const Name& name = std::get<ForDecl>(declaration.action).variable;
            problems.add(error("duplicate-name", name.span,
                               fmt::format("'{}' already counts a loop around this one", name.text))
                             .note("that loop is here", pipeline_.steps[*outer].span)
                             .help("give this loop's variable another name"));
        }
    }

    void adopt(StepId id, Block body) {
        Step& step = pipeline_.steps[id];
        if (step.body() != nullptr) *step.body() = std::move(body);
        step.descendants = static_cast<uint32_t>(pipeline_.steps.size() - id - 1);
        resolver_.diagnostics.attempt([&] { require_loop_limit(step, pipeline_); });
    }

    void link(Step& step, const std::vector<Name>& names) {
        for (const Name& name : names) {
            resolver_.diagnostics.attempt([&] { step.after.push_back(awaited(step, name)); });
        }
    }

    StepId awaited(const Step& step, const Name& name) const {
        const auto found = ids_.find(name.text);
        if (found == ids_.end()) {
            std::vector<std::string> known;
            for (auto id = ids_.begin(); id != ids_.end() && resolver_.suggests(); ++id)
                known.push_back(id->first);
            Diagnostic unknown =
                error("unknown-id", name.span, fmt::format("no step has the id '{}'", name.text));
            fail(known.empty() ? unknown.help("add `id: " + name.text + "` to the step to wait for")
                               : unknown.suggest(name.text, known));
        }
        const Step& target = pipeline_.steps[found->second];
        if (target.holds(step.id)) {
            fail(
                error("event-cycle", name.span, fmt::format("a cycle: '{}' would wait for itself", name.text))
                    .help("remove it from `after`"));
        }
        const bool explicit_order = pipeline_.order == Order::explicit_events;
        if (target.id < step.id || (explicit_order && target.parent == step.parent)) return target.id;
        fail(error("later-step", name.span,
                   fmt::format("'{}' comes later{}", name.text,
                               explicit_order ? ", in another block" : ", and steps take effect as written"))
                 .note("it is here", target.span)
                 .help(explicit_order ? "move it up, or wait for the block that holds it"
                                      : "move it up, or use `order: explicit`"));
    }

    Resolver& resolver_;
    Pipeline& pipeline_;
    std::map<std::string, StepId> ids_;
    std::map<std::string, uint32_t> queues_;
    std::vector<std::pair<StepId, const std::vector<Name>*>> waits_;
};

}  // namespace

const std::vector<StepDecl>* steps_inside(const StepDecl& step) {
    using Steps = std::vector<StepDecl>;
    return std::visit(
        Overloaded{
            [](const OneOf<ForDecl, DoDecl, BrokenDecl> auto& block) { return &block.body; },
            [](const OneOf<RunDecl, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl,
                           BreakDecl, SwapDecl, SetDecl, CallDecl> auto&) -> const Steps* { return nullptr; },
        },
        step.action);
}

bool has_calls(const std::vector<StepDecl>& steps) {
    return std::ranges::any_of(steps, [](const StepDecl& step) {
        const auto* inside = steps_inside(step);
        return std::holds_alternative<CallDecl>(step.action) || (inside != nullptr && has_calls(*inside));
    });
}

void resolve_steps(Resolver& resolver) {
    StepResolver(resolver).resolve();
}

void add_codes(const std::vector<Name>& codes, AllowList& allow, Diagnostics& diagnostics) {
    for (const Name& code : codes) {
        if (const auto known = Code::named(code.text)) {
            allow.codes.push_back(*known);
            continue;
        }
        diagnostics.add(
            error("unknown-code", code.span, fmt::format("there is no diagnostic code '{}'", code.text))
                .suggest(code.text, diagnostic_codes())
                .note("`clpipe explain` lists the codes"));
    }
}

}  // namespace clpipe
