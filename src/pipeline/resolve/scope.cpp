// How expressions see the declarations.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "data/source.hpp"
#include "document/combinations.hpp"
#include "expr/evaluate.hpp"
#include "expr/list_tests.hpp"
#include "pipeline/resolve/resolver.hpp"

namespace clpipe {
namespace {

/// The frame of a declaration, which comes before any step has run.
class BeforeSteps final : public Frame {
public:
    BeforeSteps(Resolver& resolver, Span span) : resolver_(resolver), span_(std::move(span)) {}

    const Value& variable(const ExprNode& node) override {
        if (resolver_.given.find<Changing>(node.name) == nullptr)
            fail(refusal("the variable '" + node.name + "'"));
        fail(error("not-constant", resolver_.given.place_of(node.name),
                   fmt::format("'{}' is needed before the steps run, so it cannot come from a variable or "
                               "from device data",
                               node.name))
                 .note("it is needed here", span_)
                 .help("give it a value from params, lets and shapes"));
    }
    const ResourceShape& shape(uint32_t slot) override { return resolver_.resource(slot, span_); }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& /*span*/) override {
        const DataSource* source = resolver_.first_contents(slot, span_);
        const Resource& resource = resolver_.resource(slot, span_);
        if (source == nullptr) {
            fail(
                refusal("the contents of '" + resource.name.text + "'")
                    .note(
                        "a declaration can read only what has a file, or a list such as [3], as its `init`"));
        }
        const HostArray data = HostArray::allocate({resource.layout.type, region.shape});
        uint64_t done = 0;
        for (const Range& run : region.runs()) {
            source->produce(run, data.element(done));
            done += run.size();
        }
        return data;
    }
    std::optional<HostArray> read_some(uint32_t slot, const Span& span) override {
        return read(slot, Region::whole(shape(slot).layout.shape), span);
    }

private:
    Diagnostic refusal(const std::string& what) const {
        return error("not-constant", span_, "this is needed before the steps run, so it cannot use " + what)
            .help("use params, lets and shapes here; a step can work on a slice of a larger buffer");
    }

    Resolver& resolver_;
    Span span_;
};

bool has_unknown_part(const Expr& bound) {
    if (!bound) return false;
    return bound->kind == ExprNode::Kind::constant ? !bound->value.known()
                                                   : std::ranges::any_of(bound->operands, has_unknown_part);
}

}  // namespace

Value Resolver::constant(const Expr& expr) {
    if (!expr) throw AlreadyReported();
    BeforeSteps frame(*this, expr->span);
    Value value = evaluate(bind_expr(expr, *this), frame);
    // Only a property that the profile lacks is unknown here, and that is listed as not checked.
    if (!value.known()) throw AlreadyReported();
    return value;
}

Text Resolver::constant_text(const Template& text) {
    BeforeSteps frame(*this, text.span);
    const Value value = render(bind_template(text, *this), frame);
    if (!value.known()) throw AlreadyReported();
    return std::get<Text>(value.data);
}

bool Resolver::constant_condition(const Expr& expr) {
    if (!expr) throw AlreadyReported();
    BeforeSteps frame(*this, expr->span);
    const std::optional<bool> truth = holds(bind_expr(expr, *this), frame, ExitStatus::invalid);
    if (!truth) throw AlreadyReported();
    return *truth;
}

const DataSource* Resolver::first_contents(uint32_t slot, const Span& use) {
    const Resource& target = resource(slot, use);
    const std::optional<DataSpec>& init = given.init_of(document.resources[slot]);
    if (!init) return nullptr;
    const auto* listed = std::get_if<ValueData>(&init->form);
    if (listed == nullptr && !std::holds_alternative<FileData>(init->form)) return nullptr;
    auto& entry = first_contents_[slot];
    demand(entry.first, "the data of " + target.name.text, use, [&] {
        DataSpec data = *init;
        bool is_known = true;
        const auto bind = [&](Expr& expr, const std::vector<Name>& /*indices*/) {
            expr = bind_expr(expr, *this);
            // It needs a property that the profile lacks, and that is listed as not checked.
            if (has_unknown_part(expr)) throw AlreadyReported();
            // A lone number most often starts a counter, whose final value is what the declaration wants.
            const bool is_list = expr->kind == ExprNode::Kind::list || expr->value.parts() != nullptr;
            is_known = is_known && (listed == nullptr || is_list) && needs_no_step(expr);
        };
        walk_data(data, bind, [](const FileData&) {});
        if (!is_known) return;
        BeforeSteps frame(*this, data.span);
        const auto image = target.image ? std::optional(target.image->format) : std::nullopt;
        entry.second =
            open_data(data, {target.layout, target.name.text, image, document.path.parent_path()}, frame);
    });
    return entry.second.get();
}

bool Resolver::needs_no_step(const Expr& bound) {
    Dependencies needs;
    collect_dependencies(bound, needs);
    return needs.variables.empty() && std::ranges::all_of(needs.contents, [&](uint32_t slot) {
               return first_contents(slot, bound->span) != nullptr;
           });
}

Expr Resolver::with_first_contents(const Expr& bound) {
    if (!bound || !needs_no_step(bound)) return bound;
    BeforeSteps frame(*this, bound->span);
    return constant_expr(evaluate(bound, frame), bound->span);
}

void Resolver::note_assignment(uint32_t variable, const Expr& value) {
    assigned_[variable] = {value->list_test, gives_list(value, *this)};
}

void Resolver::warn(const Diagnostic& problem) {
    if (warn_in_step) return warn_in_step(problem);
    diagnostics.report(problem, pipeline.allow);
}

Expr Resolver::find(const Name& name) {
    const Symbol* found = symbol(name.text);
    if (found == nullptr) return nullptr;
    ExprNode node{
        .kind = ExprNode::Kind::variable, .slot = found->index, .span = name.span, .name = name.text};
    switch (found->kind) {
        case Symbol::Kind::param: return param(found->index, name.span);
        case Symbol::Kind::let: return let(found->index, name.span);
        case Symbol::Kind::sampler:
            fail(error("wrong-type", name.span,
                       fmt::format("'{}' is a sampler, which has no value", name.text))
                     .help("a sampler can only be the argument for a sampler_t parameter"));
        case Symbol::Kind::resource:
            if (resource_stages_[found->index] == Stage::failed) throw AlreadyReported();
            node.kind = ExprNode::Kind::resource;
            break;
        case Symbol::Kind::variable: std::tie(node.list_test, node.holds_list) = assigned_[found->index];
    }
    return make_expr(std::move(node));
}

Type Resolver::find_type(const Name& name) {
    if (Type builtin = builtin_type(name.text)) return builtin;
    const auto declared = struct_indices_.find(name.text);
    if (declared != struct_indices_.end()) return declared_struct(declared->second, name.span);
    const std::vector<Type>& inferred = given.inferred_types();
    const auto type = std::ranges::find(inferred, name.text, &TypeInfo::name);
    return type != inferred.end() ? *type : kernel_type(name);
}

bool Resolver::declares_type(const std::string& name) {
    const auto index = index_of(name, Symbol::Kind::param);
    const Text* text = index ? std::get_if<Text>(&document.params[*index].value.data) : nullptr;
    const std::string& meant = text != nullptr ? text->text : name;
    for (uint32_t i = 0; i < document.programs.size(); ++i) {
        if (program_stages_[i] == Stage::resolved && pipeline.programs[i].info->types.contains(meant))
            return true;
    }
    return builtin_type(meant) || struct_indices_.contains(meant);
}

Type Resolver::kernel_type(const Name& name) {
    Type found;
    bool is_hosts = false;
    for (uint32_t i = 0; i < document.programs.size(); ++i) {
        // A source cannot supply a type that it is itself waiting for.
        if (program_stages_[i] == Stage::resolving || !diagnostics.attempt([&] { program(i, name.span); }))
            continue;
        const auto& types = pipeline.programs[i].info->types;
        const auto entry = types.find(name.text);
        // A host source may have a type of its own by the name of a kernel's. Only an argument compares them.
        if (entry == types.end() || (found && !is_hosts && document.programs[i].is_host)) continue;
        if (is_hosts && !document.programs[i].is_host) found = nullptr;
        is_hosts = document.programs[i].is_host;
        if (found && !same_type(*found, *entry->second)) {
            fail(error("ambiguous-type", name.span,
                       fmt::format("the kernel sources disagree on the type '{}'", name.text))
                     .note(fmt::format("in one it is {}, of {} bytes", found->name, found->size), found->span)
                     .note(fmt::format("in another it is {}, of {} bytes", entry->second->name,
                                       entry->second->size),
                           entry->second->span)
                     .help("name the type itself, or give the two different names"));
        }
        found = entry->second;
    }
    if (!found) blame_broken_programs();
    return found;
}

std::vector<std::string> Resolver::names() {
    std::vector<std::string> all;
    if (!suggests()) return all;
    all.reserve(symbols_.size());
    for (const auto& entry : symbols_) all.push_back(entry.first);
    std::sort(all.begin(), all.end());
    return all;
}

const ResourceShape* Resolver::fixed_shape(uint32_t slot, const Span& span) {
    return !reshaped_.empty() && reshaped_[slot] ? nullptr : &resource(slot, span);
}

const ResourceShape* Resolver::fixed_extents(uint32_t slot, const Span& span) {
    // A define may use the length of a buffer whose element type comes from that very source.
    const ResourceDecl& declaration = document.resources[slot];
    const bool in_source = std::ranges::count(program_stages_, Stage::resolving) > 0;
    if (!in_source || declaration.is_image || declaration.broken || declaration.shape.items.empty())
        return fixed_shape(slot, span);
    const auto [entry, is_new] = untyped_shapes_.try_emplace(slot);
    Shape& shape = entry->second.layout.shape;
    if (is_new) shape = resolve_extents(declaration.shape.items, declaration.name.text, *this);
    // It is still empty if the extents need themselves, which `fixed_shape` reports as a cycle.
    return shape.empty() ? fixed_shape(slot, span) : &entry->second;
}

Value Resolver::device_property(const Name& name) {
    if (const auto found = device().properties.find(name.text); found != device().properties.end()) {
        return property_value(found->second);
    }
    std::vector<std::string> known;
    for (const PropertyQuery& query : property_queries()) known.emplace_back(query.name);
    if (std::find(known.begin(), known.end(), name.text) == known.end()) {
        fail(error("unknown-property", name.span, fmt::format("devices have no property '{}'", name.text))
                 .suggest(name.text, known));
    }
    if (!offline_) {
        fail(error("unknown-property", name.span,
                   fmt::format("{} does not report '{}'", device().name, name.text))
                 .help("it belongs to a later version of OpenCL or to an extension; use a param instead"));
    }
    diagnostics.not_checked(
        fmt::format("what depends on device.{}, which {} does not give", name.text, device().name));
    return {};
}

Value Resolver::has_extension(const std::string& name) {
    const std::optional<bool> answer = device().has_extension(name);
    if (answer || !offline_) return Value::boolean(answer.value_or(false));
    diagnostics.not_checked(fmt::format("what depends on {}, of which {} says nothing", name, device().name));
    return {};
}

}  // namespace clpipe
