#include "pipeline/resolve/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/overloaded.hpp"
#include "expr/parse.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

const char* noun_for(Resolver::Symbol::Kind kind) {
    return std::array{"param", "let", "buffer or image", "sampler", "variable"}[static_cast<size_t>(kind)];
}

using ParamIndices = std::unordered_map<std::string_view, size_t>;

size_t param_index(const Document& document, const ParamIndices& indices, const Name& name) {
    if (const auto found = indices.find(name.text); found != indices.end()) return found->second;
    std::vector<std::string> names;
    names.reserve(document.params.size());
    for (const Param& param : document.params) names.push_back(param.name.text);
    Diagnostic unknown =
        error("unknown-param", name.span,
              fmt::format("{} has no param '{}'", document.path.filename().string(), name.text));
    for (const NamedExpr& let : document.lets) {
        if (let.name.text == name.text) fail(unknown.help("it is a let; move it to `params` to set it"));
    }
    fail(names.empty() ? unknown.help("declare it under `params`") : unknown.suggest(name.text, names));
}

void apply_assignment(const Document& document, const ParamIndices& indices, const std::string& assignment,
                      std::vector<Expr>& values) {
    const Span whole{std::make_shared<SourceFile>("--set", assignment), 0,
                     static_cast<uint32_t>(assignment.size())};
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
        fail(error("unknown-param", whole, fmt::format("'{}' gives no value", assignment))
                 .help("write --set name=value"));
    }
    const size_t index =
        param_index(document, indices, {assignment.substr(0, equals), whole.part(0, equals)});
    const std::string text = assignment.substr(equals + 1);
    const Span span = whole.part(equals + 1, text.size());
    // The default decides the kind, so a file called "1e3" stays text and "1 << 20" is a number.
    const bool is_text = std::holds_alternative<Text>(document.params[index].value.data);
    values[index] = is_text ? constant_expr({Text{text, true}, {}}, span) : parse_expr(text, span);
}

/// For each of the document's params: what is bound to it, the value of `--set` or that of the case; or null.
std::vector<Expr> choose_params(const Document& document, const ResolveOptions& options,
                                Diagnostics& diagnostics) {
    std::vector<Expr> values(document.params.size());
    ParamIndices indices;
    for (size_t i = 0; i < values.size(); ++i) indices.emplace(document.params[i].name.text, i);
    if (options.chosen_case != nullptr) {
        for (const Param& param : options.chosen_case->params) {
            diagnostics.attempt([&] {
                values[param_index(document, indices, param.name)] =
                    constant_expr(param.value, param.name.span);
            });
        }
    }
    for (const std::string& assignment : options.assignments) {
        diagnostics.attempt([&] { apply_assignment(document, indices, assignment, values); });
    }
    for (const Bound& each : options.bound) {
        const auto* value = std::get_if<Value>(&each.to);
        const auto index = indices.find(each.name.text);
        if (value != nullptr && index != indices.end())
            values[index->second] = constant_expr(*value, each.span);
    }
    return values;
}

}  // namespace

Resolver::Resolver(const Document& source, const DeviceProfile& profile, const ResolveOptions& options,
                   Diagnostics& sink, Calls& shared, const std::vector<Share>& of_call)
    : document(source),
      diagnostics(sink),
      calls(shared),
      default_devices(first_devices(source, shared, of_call)),
      current_device(default_devices.empty() ? 0 : default_devices.front().device),
      given(options.bound, *this),
      only_device_(profile),
      offline_(options.offline),
      param_values_(choose_params(source, options, sink)),
      lets_(source.lets.size()),
      param_stages_(source.params.size()),
      let_stages_(source.lets.size()),
      struct_stages_(source.structs.size()),
      program_stages_(source.programs.size()),
      resource_stages_(source.resources.size()) {
    pipeline.params = document.params;
    for (const SamplerDecl& declared : document.samplers) {
        const auto* other = given.find<SamplerDecl>(declared.name.text);
        pipeline.samplers.push_back({other != nullptr ? *other : declared, {}});
    }
    pipeline.structs.resize(document.structs.size());
    pipeline.programs.resize(document.programs.size());
    pipeline.resources.resize(document.resources.size());
    for (size_t i = 0; i < document.params.size(); ++i) {
        const Name& name = document.params[i].name;
        if (given.find<Changing>(name.text) != nullptr) {
            declare(name, Symbol::Kind::variable, pipeline.changing_params++);
        } else {
            declare(name, Symbol::Kind::param, i);
        }
    }
    for (size_t i = 0; i < document.lets.size(); ++i) declare(document.lets[i].name, Symbol::Kind::let, i);
    for (size_t i = 0; i < document.resources.size(); ++i) {
        declare(document.resources[i].name, Symbol::Kind::resource, i);
        pipeline.resources[i].name = document.resources[i].name;
        pipeline.resources[i].broken = true;
    }
    for (size_t i = 0; i < document.samplers.size(); ++i)
        declare(document.samplers[i].name, Symbol::Kind::sampler, i);
    for (uint32_t i = 0; i < document.structs.size(); ++i)
        struct_indices_.emplace(document.structs[i].name.text, i);
    declare_variables(document.steps);
}

void Resolver::declare(const Name& name, Symbol::Kind kind, size_t index) {
    const auto [entry, added] =
        symbols_.try_emplace(name.text, Symbol{kind, static_cast<uint32_t>(index), name.span});
    const Symbol& first = entry->second;
    if (added && kind == Symbol::Kind::variable) pipeline.variables.push_back(name.text);
    if (added || first.kind == Symbol::Kind::variable) return;
    diagnostics.add(error("duplicate-name", name.span,
                          fmt::format("'{}' is already a {}", name.text, noun_for(first.kind)))
                        .note("it is declared here", first.span)
                        .help(kind == Symbol::Kind::variable
                                  ? "steps can change only variables; give this one a name of its own"
                                  : "rename one of them"));
}

void Resolver::declare_variables(const std::vector<StepDecl>& steps) {
    const auto add = [&](const Name& name) {
        declare(name, Symbol::Kind::variable, pipeline.variables.size());
    };
    const Overloaded add_variables{
        [&](const SetDecl& set) { std::ranges::for_each(set.assignments, add, &NamedExpr::name); },
        [&](const ForDecl& loop) { add(loop.variable); },
        [&](const BrokenDecl& broken) { std::ranges::for_each(broken.variables, add); },
        [](const OneOf<RunDecl, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl, BreakDecl,
                       SwapDecl, DoDecl, CallDecl> auto&) {},
    };
    for (const StepDecl& step : steps) {
        std::visit(add_variables, step.action);
        if (const auto* inside = steps_inside(step)) declare_variables(*inside);
    }
}

void Resolver::demand(Stage& stage, const std::string& name, const Span& use,
                      const std::function<void()>& work) {
    if (stage == Stage::resolving) {
        std::string cycle;
        for (const auto& [link, label] : chain_) {
            if (link == &stage || !cycle.empty()) cycle += label + " -> ";
        }
        fail(error("declaration-cycle", use, fmt::format("a cycle of declarations: {}{}", cycle, name))
                 .help("give one of them a value that does not depend on the others"));
    }
    if (stage == Stage::waiting) {
        if (chain_.size() >= longest_declaration_chain) {
            fail(error(
                     "declaration-depth", use,
                     fmt::format("more than {} declarations wait for one another", longest_declaration_chain))
                     .help("put each declaration after those that it uses"));
        }
        stage = Stage::resolving;
        chain_.emplace_back(&stage, name);
        stage = diagnostics.attempt(work) ? Stage::resolved : Stage::failed;
        chain_.pop_back();
    }
    if (stage == Stage::failed) throw AlreadyReported();
}

Expr Resolver::param(uint32_t index, const Span& use) {
    Param& chosen = pipeline.params[index];
    demand(param_stages_[index], chosen.name.text, use, [&] {
        const Expr& value = param_values_[index];
        chosen.value = value ? constant(value) : given.infer(chosen.name.text).value_or(chosen.value);
    });
    return constant_expr(chosen.value, use);
}

bool Resolver::takes_default(const std::string& name) const {
    const auto index = index_of(name, Symbol::Kind::param);
    return index && !param_values_[*index];
}

Expr Resolver::let(uint32_t index, const Span& use) {
    const NamedExpr& declaration = document.lets[index];
    demand(let_stages_[index], declaration.name.text, use, [&] {
        if (!declaration.value) throw AlreadyReported();
        lets_[index] = bind_expr(declaration.value, *this);
    });
    return lets_[index];
}

Type Resolver::declared_struct(uint32_t index, const Span& use) {
    const StructDecl& declaration = document.structs[index];
    demand(struct_stages_[index], declaration.name.text, use,
           [&] { pipeline.structs[index] = resolve_struct(declaration, *this); });
    return pipeline.structs[index];
}

const Program& Resolver::program(uint32_t index, const Span& use) {
    demand(program_stages_[index], "the kernel source", use, [&] {
        pipeline.programs[index] = resolve_program(document.programs[index], *this);
        add_kernels(index, index);
    });
    return pipeline.programs[index];
}

const Resource& Resolver::resource(uint32_t slot, const Span& use) {
    const ResourceDecl& declaration = document.resources[slot];
    demand(resource_stages_[slot], declaration.name.text, use,
           [&] { pipeline.resources[slot] = resolve_resource(declaration, *this); });
    return pipeline.resources[slot];
}

void Resolver::resolve_params() {
    for (uint32_t i = 0; i < document.params.size(); ++i) diagnostics.attempt([&] { param(i, {}); });
}

void Resolver::resolve_declarations() {
    for (uint32_t i = 0; i < document.lets.size(); ++i) diagnostics.attempt([&] { let(i, {}); });
    for (uint32_t i = 0; i < document.programs.size(); ++i) diagnostics.attempt([&] { program(i, {}); });
    for (uint32_t i = 0; i < document.structs.size(); ++i)
        diagnostics.attempt([&] { declared_struct(i, {}); });
    for (uint32_t i = 0; i < document.resources.size(); ++i) diagnostics.attempt([&] { resource(i, {}); });
    for (Program& each : pipeline.programs) each.allow = pipeline.allow;
    for (Resource& each : pipeline.resources) each.allow = pipeline.allow;
    for (Sampler& each : pipeline.samplers) each.allow = pipeline.allow;
}

const Resolver::Symbol* Resolver::symbol(const std::string& name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() ? nullptr : &found->second;
}

std::optional<uint32_t> Resolver::index_of(const std::string& name, Symbol::Kind kind) const {
    const Symbol* found = symbol(name);
    return found != nullptr && found->kind == kind ? std::optional(found->index) : std::nullopt;
}

Slot Resolver::resource_slot(const Name& name) {
    if (const auto slot = index_of(name.text, Symbol::Kind::resource)) return Slot(*slot);
    std::vector<std::string> candidates;
    for (size_t i = 0; i < document.resources.size() && suggests(); ++i)
        candidates.push_back(document.resources[i].name.text);
    fail(error("unknown-name", name.span, fmt::format("there is no buffer or image called '{}'", name.text))
             .suggest(name.text, candidates));
}

void Resolver::blame_broken_programs() {
    bool blamed = false;
    for (uint32_t i = 0; i < document.programs.size(); ++i) {
        blamed = blamed || program_stages_[i] == Stage::failed;
        for (const uint32_t reading : readings_[i]) {
            const Program& each = pipeline.programs[reading];
            if (each.device != current_device || each.info->declarations_intact) continue;
            report_broken_program(each, diagnostics);
            blamed = true;
        }
    }
    if (blamed) throw AlreadyReported();
}

}  // namespace clpipe
