#include "pipeline/resolve/bound_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/overloaded.hpp"
#include "pipeline/resolve/resolver.hpp"

namespace clpipe {
namespace {

enum class Bindable { param, resource, sampler };

Bindable kind_of(const Bound& bound) {
    if (std::holds_alternative<BoundData>(bound.to)) return Bindable::resource;
    return std::holds_alternative<SamplerDecl>(bound.to) ? Bindable::sampler : Bindable::param;
}

std::map<std::string, Bindable> bindable_names(const Document& document) {
    std::map<std::string, Bindable> names;
    for (const Param& each : document.params) names.emplace(each.name.text, Bindable::param);
    for (const ResourceDecl& each : document.resources) names.emplace(each.name.text, Bindable::resource);
    for (const SamplerDecl& each : document.samplers) names.emplace(each.name.text, Bindable::sampler);
    return names;
}

void require_declared(const Bound& bound, const std::map<std::string, Bindable>& names, const Path& file) {
    const std::string& name = bound.name.text;
    const auto found = names.find(name);
    if (found == names.end()) {
        std::vector<std::string> candidates;
        candidates.reserve(names.size());
        for (const auto& entry : names) candidates.push_back(entry.first);
        fail(error("unknown-binding", bound.name.span,
                   fmt::format("{} has no param, buffer, image or sampler '{}'", file.filename().string(),
                               name))
                 .suggest(name, candidates));
    }
    if (found->second == kind_of(bound)) return;
    constexpr std::array takes{"a value", "a buffer or an image", "a sampler"};
    constexpr std::array advice{
        "give a number or a text; in a `call`, b[0] reads one element, and on the command line, use --set",
        "give an array; in a `call`, name a buffer, an image, or a slice such as b[0:4]",
        "name one that is declared under `samplers`"};
    const auto wanted = static_cast<size_t>(found->second);
    fail(error("binding-mismatch", bound.span,
               fmt::format("'{}' takes {}, but this is {}", name, takes[wanted],
                           takes[static_cast<size_t>(kind_of(bound))]))
             .help(advice[wanted]));
}

/// The `n` of `n`; empty for any other expression.
std::string lone_name(const Expr& expr) {
    return expr && expr->kind == ExprNode::Kind::name ? expr->name : "";
}

/// The `T` of "${T}"; empty for any other text.
std::string lone_name(const Template& text) {
    std::string name;
    for (const Template::Part& part : text.parts) {
        if (!part.literal.empty() || !part.format.empty() || (part.expr && !name.empty())) return "";
        if (part.expr) name = lone_name(part.expr);
    }
    return name;
}

/// A buffer's shape, or an image's size.
Shape extents_of(const ResourceShape& shape) {
    if (!shape.image) return shape.layout.shape;
    return {shape.image->size.begin(), shape.image->size.begin() + dimensions_of(shape.image->kind)};
}

std::string description_of(const ResourceShape& shape) {
    if (!shape.image) return to_string(shape.layout);
    return fmt::format("a {} image of {} with the size {}", name_of(shape.image->kind),
                       to_string(shape.image->format), to_string(extents_of(shape)));
}

bool has_same_elements(const ResourceShape& a, const ResourceShape& b) {
    if (!a.image || !b.image) return !a.image && !b.image && same_type(*a.layout.type, *b.layout.type);
    return a.image->kind == b.image->kind && a.image->format == b.image->format;
}

}  // namespace

BoundNames::BoundNames(const std::vector<Bound>& given, Resolver& resolver) : resolver_(resolver) {
    if (given.empty()) return;
    const Document& document = resolver.document;
    const std::map<std::string, Bindable> names = bindable_names(document);
    for (const Bound& each : given) {
        if (resolver.diagnostics.attempt([&] { require_declared(each, names, document.path); }))
            bound_[each.name.text] = &each;
    }
    for (const ResourceDecl& declaration : document.resources) {
        const auto* data = find<BoundData>(declaration.name.text);
        if (data == nullptr) continue;
        for (const auto& [param, site] : sites_in(declaration)) {
            if (site.part == Site::Part::extent ? !data->is_flat || site.axes == 1 : !data->is_bytes)
                sites_.emplace(param, site);
            // Also where the param is given, as the name of that very type.
            const auto* fixed = std::get_if<ResourceShape>(&data->shape);
            if (fixed != nullptr && site.part == Site::Part::type && !param.empty())
                types_.push_back(fixed->layout.type);
        }
    }
}

ResourceDecl BoundNames::spelled_out(const ResourceDecl& declaration) const {
    const std::vector<ResourceDecl>& all = resolver_.document.resources;
    ResourceDecl keys{.is_image = declaration.is_image};
    const ResourceDecl* model = &declaration;
    // The count ends a cycle, which resolving reports.
    for (size_t links = 0; model != nullptr && links < longest_declaration_chain; ++links) {
        if (!keys.type) keys.type = model->type;
        if (!keys.order) keys.order = model->order;
        if (!keys.kind) keys.kind = model->kind;
        if (keys.shape.items.empty()) keys.shape = model->shape;
        const auto next = std::ranges::find_if(all, [&](const ResourceDecl& each) {
            return model->like && each.name.text == model->like->text;
        });
        model = next != all.end() && next->is_image == keys.is_image ? &*next : nullptr;
    }
    return keys;
}

std::vector<std::pair<std::string, BoundNames::Site>> BoundNames::sites_in(
    const ResourceDecl& declaration) const {
    const ResourceDecl keys = spelled_out(declaration);
    std::vector<std::pair<std::string, Site>> sites;
    if (keys.type && keys.type->extents.empty())
        sites.emplace_back(lone_name(keys.type->name), Site{&declaration, Site::Part::type});
    if (keys.order) sites.emplace_back(lone_name(*keys.order), Site{&declaration, Site::Part::order});
    const std::vector<Expr>& extents = keys.shape.items;
    for (size_t axis = 0; axis < extents.size(); ++axis)
        sites.emplace_back(lone_name(extents[axis]),
                           Site{&declaration, Site::Part::extent, axis, extents.size()});
    return sites;
}

WantedElements BoundNames::wanted_by(const ResourceDecl& declaration) {
    const ResourceDecl keys = spelled_out(declaration);
    const auto is_fixed = [&](const Template& text) {
        const auto site = sites_.find(lone_name(text));
        return site == sites_.end() || site->second.resource != &declaration ||
               !resolver_.takes_default(site->first);
    };
    WantedElements wanted{.is_image = keys.is_image, .kind = keys.kind};
    if (keys.order && is_fixed(*keys.order))
        wanted.format.order = resolve_channel_order(*keys.order, resolver_);
    if (!keys.type || !is_fixed(keys.type->name)) return wanted;
    if (keys.is_image) {
        wanted.format.type = resolve_channel_type(keys.type->name, resolver_);
    } else {
        wanted.type = resolve_type(*keys.type, resolver_);
    }
    return wanted;
}

const ResourceShape* BoundNames::shape_of(const ResourceDecl& declaration) {
    const auto* data = find<BoundData>(declaration.name.text);
    if (data == nullptr) return nullptr;
    if (const auto known = shapes_.find(&declaration); known != shapes_.end()) return &known->second;
    ResourceShape shape =
        std::visit(Overloaded{[](const ResourceShape& fixed) { return fixed; },
                              [&](const auto& describe) { return describe(wanted_by(declaration)); }},
                   data->shape);
    if (shape.image.has_value() != declaration.is_image) {
        fail(error("binding-mismatch", place_of(declaration.name.text),
                   fmt::format("{} is {}, but '{}' is {}", data->label, shape.image ? "an image" : "a buffer",
                               declaration.name.text, shape.image ? "a buffer" : "an image"))
                 .note("it is declared here", declaration.name.span)
                 .help("`copy` moves data between a buffer and an image"));
    }
    return &shapes_.emplace(&declaration, std::move(shape)).first->second;
}

std::optional<Value> BoundNames::infer(const std::string& param) {
    const auto found = sites_.find(param);
    if (found == sites_.end()) return std::nullopt;
    const Site& site = found->second;
    const ResourceShape& shape = *shape_of(*site.resource);
    const Shape extents = extents_of(shape);
    // `require_match` reports the other number of axes.
    if (site.part == Site::Part::extent && extents.size() != site.axes) return std::nullopt;
    sources_[param] = site.resource;
    if (site.part == Site::Part::extent) return Value::integer(extents[site.axis]);
    if (!shape.image) return Value::text(types_.emplace_back(shape.layout.type)->name);
    const ImageFormat& format = shape.image->format;
    return Value::text(std::string(site.part == Site::Part::type ? format.type->name : format.order->name));
}

void BoundNames::require_match(const ResourceDecl& declaration, const ResourceShape& declared) {
    const ResourceShape* shape = shape_of(declaration);
    if (shape == nullptr) return;
    const std::string& name = declaration.name.text;
    const BoundData& data = *find<BoundData>(name);
    const bool same_elements = has_same_elements(*shape, declared);
    const bool same_count = shape->layout.count() == declared.layout.count();
    if (same_elements && (data.is_flat ? same_count : extents_of(*shape) == extents_of(declared))) return;
    Diagnostic mismatch = error("binding-mismatch", place_of(name),
                                fmt::format("{} is {}, but '{}' has to be {}", data.label,
                                            description_of(*shape), name, description_of(declared)))
                              .note("it is declared here", declaration.name.span);
    explain_params(declaration, mismatch);
    if (!same_elements && description_of(*shape) == description_of(declared))
        mismatch.note("the two types have one name, but their fields differ", declared.layout.type->span);
    const bool needs_flat = same_elements && !data.init && !declared.image &&
                            declared.layout.shape.size() == 1 && shape->layout.shape.size() > 1;
    fail(mismatch.help(needs_flat
                           ? "a slice with a single range, such as b[:], is flat"
                           : "bound data is not converted or reshaped; a param that stands alone as an "
                             "extent or a type follows the data unless it is given"));
}

void BoundNames::explain_params(const ResourceDecl& declaration, Diagnostic& mismatch) {
    for (const auto& [param, site] : sites_in(declaration)) {
        const auto source = sources_.find(param);
        const bool is_inferred = source != sources_.end();
        if (!resolver_.index_of(param, Resolver::Symbol::Kind::param)) continue;
        if (is_inferred ? source->second == &declaration && sites_.at(param).axis == site.axis
                        : resolver_.takes_default(param))
            continue;
        const std::string origin =
            is_inferred ? "taken from " + find<BoundData>(source->second->name.text)->label : "as given";
        mismatch.note(
            fmt::format("{} is {}, {}", param, to_string(resolver_.find({param, {}})->value), origin));
    }
}

const std::optional<DataSpec>& BoundNames::init_of(const ResourceDecl& declaration) const {
    const auto* data = find<BoundData>(declaration.name.text);
    static const std::optional<DataSpec> none;
    if (data != nullptr) return data->init;
    return declaration.over && find<BoundData>(declaration.over->text) != nullptr ? none : declaration.init;
}

}  // namespace clpipe
