#include "pipeline/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/words.hpp"
#include "pipeline/resolve/call.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

bool is_false(const Condition& condition, Resolver& resolver) {
    bool truth = true;
    resolver.diagnostics.attempt([&] { truth = resolver.constant_condition(condition.test); });
    return !truth;
}

/// "n = 7" for each param and let in `expr`.
void add_named_values(const Expr& expr, Resolver& resolver, std::vector<std::string>& values) {
    if (!expr) return;
    for (const Expr& operand : expr->operands) add_named_values(operand, resolver, values);
    const Resolver::Symbol* symbol =
        expr->kind == ExprNode::Kind::name ? resolver.symbol(expr->name) : nullptr;
    if (symbol == nullptr || symbol->kind > Resolver::Symbol::Kind::let) return;
    Diagnostics().attempt([&] {
        const std::string value = expr->name + " = " + to_string(resolver.constant(expr));
        if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
    });
}

/// Leaves a constraint on a param that changes from call to call to the walk.
bool leaves_open(const Condition& constraint, Resolver& resolver) {
    Expr test;
    Dependencies needs;
    resolver.diagnostics.attempt([&] { test = bind_expr(constraint.test, resolver); });
    collect_dependencies(test, needs);
    const auto changes = [&](uint32_t variable) {
        return resolver.given.find<Changing>(resolver.pipeline.variables[variable]) != nullptr;
    };
    if (needs.variables.empty() || !std::ranges::all_of(needs.variables, changes)) return false;
    resolver.open_constraints.push_back({test, constraint.text});
    return true;
}

bool meets_constraints(Resolver& resolver) {
    bool met = true;
    for (const Condition& constraint : resolver.document.constraints) {
        if (leaves_open(constraint, resolver) || !is_false(constraint, resolver)) continue;
        std::vector<std::string> values;
        add_named_values(constraint.test, resolver, values);
        resolver.diagnostics.add(error("constraint", constraint.test->span,
                                       fmt::format("the constraint `{}` is false{}{}", constraint.text,
                                                   values.empty() ? "" : " for ", listing(values)))
                                     .help("choose parameters that meet it"));
        met = false;
    }
    return met;
}

void compare_declared_structs(Resolver& resolver) {
    for (const Type& declared : resolver.pipeline.structs) {
        for (const Program& program : resolver.pipeline.programs) {
            if (!declared || !program.info || !program.info->declarations_intact) continue;
            const auto theirs = program.info->types.find(declared->name);
            if (theirs == program.info->types.end() || theirs->second->kind != TypeInfo::Kind::record)
                continue;
            if (!same_type(*declared, *theirs->second))
                resolver.diagnostics.report(
                    layout_difference(*declared, *theirs->second, program.source.is_host()),
                    resolver.pipeline.allow);
        }
    }
}

/// Of every device that the file names, and of those of its call.
void check_requirements(Resolver& resolver) {
    const uint32_t first = resolver.current_device;
    std::vector<uint32_t> devices{first};
    for (const Share& share : resolver.default_devices) devices.push_back(share.device);
    for (const DeviceDecl& declared : resolver.document.devices) {
        const auto named = std::ranges::find(resolver.calls.devices, declared.name.text, &NamedDevice::name);
        if (named != resolver.calls.devices.end()) devices.push_back(named - resolver.calls.devices.begin());
    }
    for (const uint32_t device : devices) {
        resolver.current_device = device;
        for (const Condition& requirement : resolver.document.requirements) {
            if (resolver.unmet || !is_false(requirement, resolver)) continue;
            resolver.unmet = requirement;
            resolver.calls.unmet_device = device;
        }
    }
    resolver.current_device = first;
}

void resolve_settings(const ResolveOptions& options, Resolver& resolver) {
    const Document& document = resolver.document;
    Pipeline& pipeline = resolver.pipeline;
    pipeline.path = document.path;
    pipeline.order = document.order;
    pipeline.name = document.path.stem().string();
    std::vector<Name> codes = document.allow;
    for (const std::string& code : options.allow) codes.push_back({code, {}});
    add_codes(codes, pipeline.allow, resolver.diagnostics);
    // A called file has no report or time limit of its own.
    if (resolver.calls.chain.size() > 1) return;
    resolver.diagnostics.attempt([&] {
        if (document.name) pipeline.name = resolver.constant_text(*document.name).text;
    });
    resolver.diagnostics.attempt([&] {
        if (!document.timeout) return;
        const double seconds = to_real(resolver.constant(document.timeout), document.timeout->span);
        if (seconds <= 0 || !std::isfinite(seconds)) {
            fail(error("invalid-value", document.timeout->span,
                       fmt::format("a timeout of {} seconds cannot be kept", seconds))
                     .help("give a number above 0, or leave `timeout` out"));
        }
        pipeline.timeout = seconds;
    });
}

}  // namespace

void resolve_document(const ResolveOptions& options, Resolver& resolver) {
    const Document& document = resolver.document;
    resolver.calls.chain.push_back(document.path);
    resolver.resolve_params();
    resolve_settings(options, resolver);
    check_requirements(resolver);
    if (!resolver.unmet && meets_constraints(resolver)) {
        resolver.resolve_declarations();
        compare_declared_structs(resolver);
        resolve_steps(resolver);
        resolver.settle_programs();
    }
    std::erase(resolver.pipeline.structs, nullptr);
    resolver.calls.chain.pop_back();
}

Resolution resolve(const Document& document, const DeviceProfile& device, const ResolveOptions& options,
                   Diagnostics& diagnostics) {
    Calls calls{.devices = options.devices};
    Resolver resolver(document, device, options, diagnostics, calls);
    resolve_document(options, resolver);
    resolver.pipeline.devices = options.devices;
    return {std::move(resolver.pipeline), resolver.unmet, calls.unmet_device, resolver.open_constraints};
}

}  // namespace clpipe
