#include "pipeline/resolve.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/words.hpp"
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

bool meets_constraints(Resolver& resolver) {
    bool met = true;
    for (const Condition& constraint : resolver.document.constraints) {
        if (!is_false(constraint, resolver)) continue;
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

void resolve_settings(const ResolveOptions& options, Resolver& resolver) {
    const Document& document = resolver.document;
    Pipeline& pipeline = resolver.pipeline;
    pipeline.path = document.path;
    pipeline.order = document.order;
    pipeline.name = document.path.stem().string();
    std::vector<Name> codes = document.allow;
    for (const std::string& code : options.allow) codes.push_back({code, {}});
    add_codes(codes, pipeline.allow, resolver.diagnostics);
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

Resolution resolve(const Document& document, const DeviceProfile& device, const ResolveOptions& options,
                   Diagnostics& diagnostics) {
    Resolver resolver(document, device, options, diagnostics);
    resolver.resolve_params();
    resolve_settings(options, resolver);
    Resolution resolution;
    for (const Condition& requirement : document.requirements) {
        if (!resolution.unmet && is_false(requirement, resolver)) resolution.unmet = requirement;
    }
    if (!resolution.unmet && meets_constraints(resolver)) {
        resolver.resolve_declarations();
        compare_declared_structs(resolver);
        resolve_steps(resolver);
    }
    std::erase(resolver.pipeline.structs, nullptr);
    resolution.pipeline = std::move(resolver.pipeline);
    return resolution;
}

}  // namespace clpipe
