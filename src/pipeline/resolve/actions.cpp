#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "expr/list_tests.hpp"
#include "pipeline/resolve/call.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

/// The name at the root of `b[1:3].mass`.
std::string root_name(Expr expr) {
    while (expr && (expr->kind == ExprNode::Kind::subscript || expr->kind == ExprNode::Kind::member)) {
        expr = Expr(expr->operands[0]);
    }
    return expr ? expr->name : "";
}

std::string label_of(const StepDecl& declaration) {
    return std::visit(
        Overloaded{
            [](const BrokenDecl&) -> std::string { return "step"; },
            [](const RunDecl&) -> std::string { return "run"; },
            [](const CallDecl&) -> std::string { return "call"; },
            [](const FillDecl& fill) { return "fill " + root_name(fill.target); },
            [](const CopyDecl& copy) {
                return "copy " + root_name(copy.source) + " to " + root_name(copy.target);
            },
            [](const SaveDecl& save) { return "save " + root_name(save.source); },
            [](const PrintDecl&) -> std::string { return "print"; },
            [](const ExpectDecl& expect) { return "expect " + root_name(expect.source); },
            [](const AssertDecl&) -> std::string { return "assert"; },
            [](const BreakDecl&) -> std::string { return "break"; },
            [](const SwapDecl& swap) { return "swap " + swap.first.text + " and " + swap.second.text; },
            [](const SetDecl&) -> std::string { return "set"; },
            [](const ForDecl& loop) { return "for " + loop.variable.text; },
            [&](const DoDecl&) -> std::string { return declaration.is_else ? "else" : "do"; },
        },
        declaration.action);
}

void require_resource(const Expr& expr, std::string_view key, bool may_pick_member) {
    if (selected_resource(expr) != strided_resource(expr)) {
        fail(error("not-a-resource", expr->span, fmt::format("`{}` cannot take a slice with a step", key))
                 .help("such a slice is only a value; `fill` another buffer `with` it, or use `assert`"));
    }
    if (selected_resource(expr) == nullptr) {
        fail(error("not-a-resource", expr->span,
                   fmt::format("`{}` takes a buffer, an image or a slice of one", key))
                 .help(key == "expect" ? "to check a value, use `assert`" : "name one, as in b or b[0:4]"));
    }
    if (!may_pick_member && expr->kind == ExprNode::Kind::member) {
        fail(error("not-a-resource", expr->span,
                   fmt::format("`{}` works on whole elements, not on one field", key))
                 .help("a `fill` step moves one field, as in {fill: a.mass, with: b.mass}"));
    }
}

void check_data(const DataSpec& data, const Expr& target, Scope& scope) {
    if (const auto* value = std::get_if<ValueData>(&data.form))
        check_list_test_as_data(value->value, false, target, scope);
    if (const auto* formula = std::get_if<FormulaData>(&data.form))
        check_list_test_as_data(formula->body, true, target, scope);
}

void check_operands(const Action& action, Resolver& resolver) {
    std::visit(Overloaded{
                   [&](const FillDecl& fill) {
                       require_resource(fill.target, "fill", true);
                       check_data(fill.data, fill.target, resolver);
                   },
                   [](const CopyDecl& copy) {
                       require_resource(copy.source, "copy", false);
                       require_resource(copy.target, "to", false);
                   },
                   [](const SaveDecl& save) { require_resource(save.source, "save", true); },
                   [&](const ExpectDecl& expect) {
                       require_resource(expect.source, "expect", true);
                       if (const auto* data = std::get_if<DataSpec>(&expect.wanted))
                           check_data(*data, expect.source, resolver);
                   },
                   [](const AssertDecl& check) { require_one_answer(check.condition); },
                   [](const BreakDecl& leave) { require_one_answer(leave.test); },
                   [](const DoStep& loop) { require_one_answer(loop.test()); },
                   [&](const SetStep& set) {
                       for (const auto& [variable, value] : set.assignments)
                           resolver.note_assignment(variable, value);
                   },
                   [](const OneOf<OpaqueStep, RunStep, PrintDecl, SwapStep, ForStep, CallStep> auto&) {},
               },
               action);
}

std::string swap_description(const Resource& resource) {
    if (!resource.image) return "a buffer of " + resource.layout.type->name;
    return fmt::format("a {} image of {}", name_of(resource.image->kind), to_string(resource.image->format));
}

uint32_t variable_slot(const Name& name, const Resolver& resolver) {
    if (const auto slot = resolver.index_of(name.text, Resolver::Symbol::Kind::variable)) return *slot;
    throw AlreadyReported();
}

Action resolve_swap(const SwapDecl& declaration, Resolver& resolver) {
    const auto is_variable = [&](const Name& name) {
        return resolver.index_of(name.text, Resolver::Symbol::Kind::variable).has_value();
    };
    if (is_variable(declaration.first) && is_variable(declaration.second)) {
        return SetStep{{{variable_slot(declaration.first, resolver), resolver.find(declaration.second)},
                        {variable_slot(declaration.second, resolver), resolver.find(declaration.first)}},
                       true};
    }
    const SwapStep swap{resolver.resource_slot(declaration.first),
                        resolver.resource_slot(declaration.second)};
    const Resource& a = resolver.resource(swap.first, declaration.first.span);
    const Resource& b = resolver.resource(swap.second, declaration.second.span);
    const bool alike = a.image || b.image ? swap_description(a) == swap_description(b)
                                          : same_type(*a.layout.type, *b.layout.type);
    if (alike) return swap;
    fail(error("swap-mismatch", declaration.second.span,
               fmt::format("'{}' is {}, but '{}' is {}", a.name.text, swap_description(a), b.name.text,
                           swap_description(b)))
             .help(fmt::format("declare '{}' as `{{like: {}}}`", b.name.text, a.name.text)));
}

Action unbound(const StepDecl& declaration, Resolver& resolver) {
    return std::visit(
        Overloaded{
            [](const OneOf<BrokenDecl, RunDecl, CallDecl> auto&) -> Action { return OpaqueStep{}; },
            [&](const SwapDecl& swap) -> Action { return resolve_swap(swap, resolver); },
            [&](const SetDecl& set) -> Action {
                SetStep step;
                for (const NamedExpr& each : set.assignments) {
                    if (!each.value) throw AlreadyReported();
                    step.assignments.push_back({variable_slot(each.name, resolver), each.value});
                }
                return step;
            },
            [&](const ForDecl& loop) -> Action {
                return ForStep{variable_slot(loop.variable, resolver), loop.over, {}};
            },
            [](const DoDecl& loop) -> Action {
                return DoStep{{}, loop.while_test, loop.until_test, loop.max, loop.on_max};
            },
            [](const auto& same) -> Action { return same; },
        },
        declaration.action);
}

Action bound(Action action, const Step& step, Resolver& resolver, Diagnostics& problems) {
    bool whole = true;
    for_each_expression(action, [&](Expr& expr, const std::vector<Name>& indices) {
        whole = problems.attempt([&] { expr = bind_in_step(expr, step, resolver, indices); }) && whole;
    });
    return whole && problems.attempt([&] { check_operands(action, resolver); }) ? action : OpaqueStep{};
}

/// A kernel needs a range, and a host function has none.
void require_fitting_range(const RunDecl& declaration, const KernelInfo& kernel, const Step& step) {
    if (!kernel.host && declaration.size.items.empty()) {
        fail(error("missing-key", step.span, "a `run` step needs `global`, `groups` or `cover`")
                 .help("say how many work-items to launch, as in `global: 1024`"));
    }
    for (const Sizes* sizes : {&declaration.size, &declaration.local, &declaration.offset}) {
        if (!kernel.host || sizes->items.empty()) continue;
        fail(error("unknown-key", sizes->span,
                   fmt::format("'{}' is a host function, which runs once and has no range", kernel.name))
                 .help("remove this key, and pass any size in `args`"));
    }
}

/// It stops with the first device that finds a mistake as the current one.
void bind_on_other_devices(const RunDecl& declaration, const Name& name, Step& step, Resolver& resolver,
                           RunStep& run, Diagnostics& mistakes) {
    const auto agree = [](const Binding& a, const Binding& b) {
        return a.kind == b.kind && (a.kind != Binding::Kind::value || same_type(*a.type, *b.type));
    };
    const KernelInfo& first = *resolver.pipeline.kernels[run.kernel].info;
    std::vector<KernelId> kernels{run.kernel};
    for (const Share& share : std::span(step.devices).subspan(1)) {
        resolver.current_device = share.device;
        if (!mistakes.attempt([&] { kernels.push_back(resolver.launched_kernel(name)); })) return;
        const KernelInfo& kernel = *resolver.pipeline.kernels[kernels.back()].info;
        RunStep other;
        bind_arguments(declaration, kernel, step, resolver, other, mistakes);
        if (mistakes.has_errors()) return;
        if (std::ranges::equal(run.bindings, other.bindings, agree) &&
            std::ranges::equal(first.parameters, kernel.parameters, {}, &Parameter::name, &Parameter::name) &&
            first.required_group == kernel.required_group)
            continue;
        return mistakes.add(
            error("unsafe-split", step.span,
                  fmt::format("'{}' has other parameters or another required group size on {}", kernel.name,
                              resolver.device().name))
                .note("it is defined here", kernel.span)
                .help("let its signature depend on nothing that differs between the devices"));
    }
    run.part_kernels = std::move(kernels);
}

Action resolve_run(const RunDecl& declaration, Step& step, Resolver& resolver, Diagnostics& problems) {
    Action action = bound(RunStep{.form = declaration.form,
                                  .size = declaration.size,
                                  .local = declaration.local,
                                  .offset = declaration.offset},
                          step, resolver, problems);
    RunStep unusable;
    RunStep& run = std::holds_alternative<RunStep>(action) ? std::get<RunStep>(action) : unusable;
    Name name;
    const bool found = problems.attempt([&] {
        name = {resolver.constant_text(declaration.kernel).text, declaration.kernel.span};
        if (!step.has_id) step.label += " " + name.text;
        run.kernel = resolver.launched_kernel(name);
    });
    if (!found) return OpaqueStep{};
    const Kernel kernel = resolver.pipeline.kernels[run.kernel];
    if (!problems.attempt([&] { require_fitting_range(declaration, *kernel.info, step); }))
        return OpaqueStep{};
    Diagnostics mistakes;
    bind_arguments(declaration, *kernel.info, step, resolver, run, mistakes);
    const Program& program = resolver.pipeline.programs[kernel.program];
    if (mistakes.has_errors() && !program.info->declarations_intact) {
        report_broken_program(program, resolver.diagnostics);
        return OpaqueStep{};
    }
    if (kernel.info->host) step.devices.clear();
    if (step.devices.size() > 1 && !mistakes.has_errors())
        bind_on_other_devices(declaration, name, step, resolver, run, mistakes);
    if (!resolver.calls.devices.empty() && !kernel.info->host) {
        mistakes.revise([&](Diagnostic& each) {
            if (each.code == "element-type" || each.code == "struct-layout")
                each.note("that is how " + resolver.device().name + " reads the source");
            return true;
        });
    }
    problems.merge(mistakes);
    return action;
}

}  // namespace

Action resolve_action(const StepDecl& declaration, Step& step, Resolver& resolver, Diagnostics& problems) {
    if (!step.has_id) step.label = label_of(declaration);
    if (const auto* run = std::get_if<RunDecl>(&declaration.action))
        return resolve_run(*run, step, resolver, problems);
    Action action;
    problems.attempt([&] { action = bound(unbound(declaration, resolver), step, resolver, problems); });
    return action;
}

Action resolve_init(const Name& resource, const DataSpec& data, const Step& step, Resolver& resolver) {
    const Expr target = make_expr(ExprNode::Kind::name, resource.span, {}, resource.text);
    Action action = bound(FillDecl{target, data}, step, resolver, resolver.diagnostics);
    auto* fill = std::get_if<FillDecl>(&action);
    // With the counts from its header in place, a dry run can tell that a file is too short.
    const auto locate = [&](FileData& file) {
        file.offset = resolver.with_first_contents(file.offset);
        file.skip = resolver.with_first_contents(file.skip);
    };
    const bool is_whole = fill != nullptr && resolver.diagnostics.attempt([&] {
        walk_data(
            fill->data, [](const Expr&, const std::vector<Name>&) {}, locate);
    });
    return is_whole ? action : OpaqueStep{};
}

}  // namespace clpipe
