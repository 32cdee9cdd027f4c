#include <fmt/core.h>

#include "base/diagnostic.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/lanes.hpp"

namespace clpipe {
namespace {

Value image_extent(const ExprNode& node, const ResourceShape& shape) {
    const std::string_view name = node.function->name;
    if (!shape.image) {
        const std::string& buffer = node.operands[0]->name;
        fail(error("unknown-field", node.span,
                   fmt::format("'{}' is a buffer, and only an image has a {}", buffer, name.substr(1)))
                 .help(fmt::format("use len({0}), or {0}.shape[k] for axis k of {1}", buffer,
                                   to_string(shape.layout.shape))));
    }
    return Value::integer(shape.image->size[name == ".width" ? 0 : name == ".height" ? 1 : 2]);
}

Value shape_value(const Shape& shape) {
    Composite extents;
    for (const uint64_t extent : shape) extents.items.push_back(Value::integer(extent));
    return Value::composite(std::move(extents));
}

Value length_of(const Value& value, const Span& span) {
    if (const Composite* parts = value.parts()) return Value::integer(parts->items.size());
    if (const auto* text = std::get_if<Text>(&value.data)) return Value::integer(text->text.size());
    fail(error(
        "wrong-type", span,
        fmt::format("len() needs a buffer, an image, a list or text, but this is {}", to_string(value))));
}

Value bytes_of(const Value& value, const Span& span) {
    if (const Type type = type_of(value)) return Value::integer(type->size);
    fail(error("wrong-type", span,
               fmt::format("sizeof() needs a type or a resource, but this is {}", to_string(value)))
             .help("name a type, as in sizeof(float)"));
}

}  // namespace

Value Evaluator::geometry(const ExprNode& node) {
    const std::string_view name = node.function->name;
    const Expr& operand = node.operands[0];
    if (selected_resource(operand) == nullptr) {
        const Value value = value_of(operand);
        if (is_unknown(value)) return {};
        return name == "len" ? length_of(value, operand->span) : bytes_of(value, operand->span);
    }
    if (name == ".shape") return shape_value(frame_.shape(operand->slot).layout.shape);
    if (name.starts_with('.')) return image_extent(node, frame_.shape(operand->slot));
    const Picked picked = pick(operand);
    const Region& region = picked.selection.region;
    if (!picked.known && !region.shape.empty()) return {};
    if (name == "sizeof") return Value::integer(saturating_multiply(region.count(), picked.part.type->size));
    const bool is_one_element = region.shape.empty() && operand->kind != ExprNode::Kind::resource;
    return Value::integer(is_one_element ? picked.part.type->count : region.count());
}

}  // namespace clpipe
