#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "expr/list_tests.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

bool is_call_of(const Expr& expr, std::string_view function) {
    return expr->kind == ExprNode::Kind::call && expr->name == function && expr->operands.size() == 1;
}

/// One argument for one parameter.
class ArgumentBinder {
public:
    ArgumentBinder(const KernelInfo& kernel, const Parameter& parameter, Expr given, const Step& step,
                   Resolver& resolver, Diagnostics& problems)
        : kernel_(kernel),
          parameter_(parameter),
          span_(given->span),
          given_(std::move(given)),
          step_(step),
          resolver_(resolver),
          problems_(problems) {
        reinterpreted_ = is_call_of(given_, "reinterpret");
        if (reinterpreted_) given_ = Expr(given_->operands[0]);
    }

    Binding bind() {
        const Resolver::Symbol* symbol =
            given_->kind == ExprNode::Kind::name ? resolver_.symbol(given_->name) : nullptr;
        if (symbol != nullptr && symbol->kind == Resolver::Symbol::Kind::sampler) {
            if (parameter_.kind != Parameter::Kind::sampler) refuse("'" + given_->name + "' is a sampler");
            return {.kind = Binding::Kind::sampler, .span = span_, .sampler = symbol->index};
        }
        if (symbol == nullptr && given_->kind == ExprNode::Kind::name && given_->name == "nullptr") {
            if (!takes_buffer()) refuse("this is nullptr");
            return {.kind = Binding::Kind::null, .span = span_};
        }
        if (is_call_of(given_, "local")) {
            if (!takes_local()) refuse("this is a size of local memory");
            return {.kind = Binding::Kind::local,
                    .span = span_,
                    .expr = bind_in_step(given_->operands[0], step_, resolver_)};
        }
        const Expr bound = bind_in_step(given_, step_, resolver_);
        const bool is_memory =
            bound->kind == ExprNode::Kind::resource || (is_slice(bound) && !takes_several_values());
        return is_memory ? bind_memory(bound) : bind_value(bound);
    }

private:
    bool takes_local() const {
        return parameter_.kind == Parameter::Kind::pointer && parameter_.space == AddressSpace::local;
    }
    bool takes_buffer() const { return parameter_.kind == Parameter::Kind::pointer && !takes_local(); }
    bool takes_several_values() const {
        return parameter_.kind == Parameter::Kind::value && parameter_.type &&
               parameter_.type->kind == TypeInfo::Kind::vector;
    }

    Diagnostic& with_declaration(Diagnostic& problem) const {
        return problem.note(fmt::format("'{}' is declared as {}", parameter_.name, parameter_.spelling),
                            parameter_.span);
    }

    /// What the parameter takes, and how to give that.
    std::pair<std::string, std::string> needs() const {
        if (takes_local()) return {"a size of local memory", "write local(count), in elements"};
        switch (parameter_.kind) {
            case Parameter::Kind::pointer:
                return {"a buffer", "name a buffer or a slice such as b[4:8], or write nullptr"};
            case Parameter::Kind::image:
                return {"a whole image", "declare one under `images`; `copy` can fill it from a buffer"};
            case Parameter::Kind::sampler: return {"a sampler", "declare one under `samplers`"};
            case Parameter::Kind::value:
                return {"a value", "give an expression; b[0] reads one element of a buffer"};
            case Parameter::Kind::unsupported: break;
        }
        return {"a kind of object that clpipe cannot make",
                kernel_.host ? "take pointers to data and values only"
                             : "pass buffers, images, samplers and values only"};
    }

    [[noreturn]] void refuse(const std::string& given) const {
        const auto [needed, fix] = needs();
        Diagnostic problem = error("argument-kind", span_,
                                   fmt::format("'{}' takes {}, but {}", parameter_.name, needed, given));
        fail(with_declaration(problem).help(fix));
    }

    Binding bind_memory(const Expr& bound) {
        const Resource& resource = resolver_.resource(selected_resource(bound)->slot, span_);
        const bool whole = bound->kind == ExprNode::Kind::resource;
        const bool fits =
            resource.image ? parameter_.kind == Parameter::Kind::image && whole : takes_buffer();
        if (!fits) {
            const char* noun = resource.image ? "an image" : "a buffer";
            refuse(whole ? fmt::format("'{}' is {}", resource.name.text, noun)
                         : fmt::format("this is a slice of {}", noun));
        }
        if (!resource.image && parameter_.type && !reinterpreted_) check_element_type(resource);
        return {.kind = Binding::Kind::memory, .span = span_, .expr = bound};
    }

    void check_element_type(const Resource& buffer) {
        require_shareable(parameter_.type, "what '" + parameter_.name + "' points to", span_);
        const TypeInfo& pointee = *parameter_.type;
        const TypeInfo& element = *buffer.layout.type;
        if (points_at(pointee, element)) return;
        const bool both_structs =
            pointee.kind == TypeInfo::Kind::record && element.kind == TypeInfo::Kind::record;
        const auto& declared = resolver_.pipeline.structs;
        const bool ours = std::find(declared.begin(), declared.end(), buffer.layout.type) != declared.end();
        const Diagnostic problem = both_structs && (ours || pointee.name == element.name)
                                       ? layout_difference(element, pointee, kernel_.host.has_value())
                                       : element_type_error(buffer);
        problems_.report(problem, step_.allow);
    }

    Diagnostic element_type_error(const Resource& buffer) const {
        const TypeInfo& pointee = *parameter_.type;
        Diagnostic problem = error("element-type", span_,
                                   fmt::format("'{}' holds {}, but '{}' points to {}", buffer.name.text,
                                               buffer.layout.type->name, parameter_.name, pointee.name));
        with_declaration(problem);
        if (pointee.kind == TypeInfo::Kind::vector && pointee.count == 3) {
            problem.note(
                fmt::format("a {} takes {} bytes, the room of four lanes", pointee.name, pointee.size));
        }
        return problem.help(fmt::format(
            "declare '{0}' with `type: {1}`, or write reinterpret({0}) to pass its bytes as they are",
            buffer.name.text, pointee.name));
    }

    Binding bind_value(const Expr& bound) {
        if (parameter_.kind != Parameter::Kind::value) {
            refuse(selected_resource(bound) != nullptr ? "this is a part of an element or a single one"
                                                       : "this is a value");
        }
        if (takes_several_values()) warn_of_list_test(bound, "it fills a vector", resolver_);
        if (!reinterpreted_) require_shareable(parameter_.type, "'" + parameter_.name + "'", span_);
        return {.kind = Binding::Kind::value,
                .span = span_,
                .expr = bound,
                .type = reinterpreted_ ? cast_type(bound) : parameter_.type};
    }

    Type cast_type(const Expr& bound) const {
        Type type = bound->kind == ExprNode::Kind::constant ? type_of(bound->value) : nullptr;
        if (bound->kind == ExprNode::Kind::cast) type = bound->type;
        if (!type) {
            fail(error("argument-size", span_, "reinterpret needs a value whose type is stated")
                     .help("add a cast, as in reinterpret(int(-1))"));
        }
        if (type->size == parameter_.type->size) return type;
        Diagnostic problem =
            error("argument-size", span_,
                  fmt::format("{} is {}, but '{}' takes {}", type->name, counted(type->size, "byte"),
                              parameter_.name, parameter_.type->size));
        fail(with_declaration(problem).help("cast to a type of that size, or leave out reinterpret"));
    }

    const KernelInfo& kernel_;
    const Parameter& parameter_;
    Span span_;
    Expr given_;
    bool reinterpreted_ = false;
    const Step& step_;
    Resolver& resolver_;
    Diagnostics& problems_;
};

std::string signature_of(const KernelInfo& kernel) {
    std::string parameters;
    for (const Parameter& each : kernel.parameters)
        parameters += (parameters.empty() ? "" : ", ") + each.spelling + " " + each.name;
    return fmt::format("the {} is {}({})", kernel.noun(), kernel.name, parameters);
}

/// For each parameter, its argument or null.
std::vector<const NamedExpr*> match_arguments(const RunDecl& declaration, const KernelInfo& kernel,
                                              const Span& step, Diagnostics& problems) {
    std::vector<const NamedExpr*> matched(kernel.parameters.size());
    std::vector<const NamedExpr*> strays;
    for (size_t i = 0; i < declaration.arguments.size(); ++i) {
        const NamedExpr& argument = declaration.arguments[i];
        const auto named = std::ranges::find(kernel.parameters, argument.name.text, &Parameter::name);
        const size_t index = argument.name.text.empty() ? i : named - kernel.parameters.begin();
        if (index < matched.size())
            matched[index] = &argument;
        else
            strays.push_back(&argument);
    }
    std::vector<std::string> unbound;
    for (size_t i = 0; i < matched.size(); ++i) {
        if (matched[i] == nullptr) unbound.push_back(kernel.parameters[i].name);
    }
    const Span list = declaration.arguments_span ? declaration.arguments_span : step;
    for (const NamedExpr* stray : strays) {
        const std::string& name = stray->name.text;
        Diagnostic problem =
            name.empty()
                ? error("unknown-argument", list,
                        fmt::format("{} takes {}, but this gives {}", kernel.name,
                                    counted(matched.size(), "argument"), declaration.arguments.size()))
                : error("unknown-argument", stray->name.span,
                        fmt::format("{} has no parameter '{}'", kernel.name, name));
        problem.note(signature_of(kernel), kernel.span);
        // A misspelt name is one mistake, not an unknown argument and a missing one.
        const auto meant =
            unbound.size() == 1 && strays.size() == 1 ? unbound.front() : nearest(name, unbound);
        problems.add(problem.help(meant ? "did you mean '" + *meant + "'?"
                                        : fmt::format("remove what the {} does not take", kernel.noun())));
        if (meant) std::erase(unbound, *meant);
    }
    if (unbound.empty()) return matched;
    for (std::string& name : unbound) name = fmt::format("'{}'", name);
    Diagnostic problem = error("unbound-argument", list,
                               fmt::format("{} gets no argument for {}", kernel.name, listing(unbound)));
    problem.note(signature_of(kernel), kernel.span);
    if (!kernel.host) problem.note("drivers report this as CL_INVALID_KERNEL_ARGS (-52)");
    problems.add(problem.help("give every parameter a value in `args`"));
    return matched;
}

}  // namespace

void bind_arguments(const RunDecl& declaration, const KernelInfo& kernel, const Step& step,
                    Resolver& resolver, RunStep& run, Diagnostics& problems) {
    const std::vector<const NamedExpr*> matched = match_arguments(declaration, kernel, step.span, problems);
    run.bindings.assign(matched.size(), Binding{.span = step.span});
    // With one left out of a list, the others may stand at the wrong places.
    const bool by_position =
        !declaration.arguments.empty() && declaration.arguments.front().name.text.empty();
    run.partial = by_position && declaration.arguments.size() != matched.size();
    if (run.partial) return;
    for (size_t i = 0; i < matched.size(); ++i) {
        const bool bound = matched[i] != nullptr && matched[i]->value && problems.attempt([&] {
            run.bindings[i] =
                ArgumentBinder(kernel, kernel.parameters[i], matched[i]->value, step, resolver, problems)
                    .bind();
        });
        run.partial = run.partial || !bound;
    }
}

}  // namespace clpipe
