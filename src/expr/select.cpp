// Slices and members of resources, and their sizes.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/lists.hpp"

namespace clpipe {
namespace {

using Describe = std::function<std::string()>;

std::optional<uint64_t> position_of(const Expr& bound, Evaluator& evaluator, const Describe& describe) {
    const Value value = evaluator.value_of(bound);
    if (is_unknown(value)) return std::nullopt;
    if (value.packed() != nullptr) {
        fail(error("wrong-type", bound->span, "an index is one number, but this is a list")
                 .help("pick the elements with a formula, as in i -> b[argsort(keys)[i]]"));
    }
    const Int position = to_integer(value, bound->span);
    if (position < 0) {
        fail(error("slice-bounds", bound->span,
                   fmt::format("index {} is before the start of {}", to_string(position), describe()))
                 .help("indices start at 0 and do not wrap; the last element of b is b[len(b) - 1]"));
    }
    return static_cast<uint64_t>(position);
}

bool is_range(const Expr& index) {
    return index->kind == ExprNode::Kind::range;
}

/// Narrows a resource one subscript or member at a time. As in NumPy, subscripts apply to the axes
/// until a single element is left, and after that to the arrays and vectors inside it.
class Narrowing {
public:
    Narrowing(const ExprNode& resource, const ArrayLayout& layout, Evaluator& evaluator)
        : resource_(resource), layout_(layout), evaluator_(evaluator), open_axes_(layout.shape.size()) {
        picked_.selection = {resource.slot, Region::whole(layout.shape), std::nullopt};
        picked_.part = {layout.type, 0, ""};
        std::iota(open_axes_.begin(), open_axes_.end(), 0);
    }

    Picked apply(const ExprNode& node) && {
        follow(node);
        if (std::ranges::none_of(node.operands, has_step)) picked_.strides.clear();
        if (!picked_.part.path.empty()) picked_.selection.member = picked_.part;
        return std::move(picked_);
    }

private:
    Region& region() { return picked_.selection.region; }

    void follow(const ExprNode& node) {
        if (node.kind == ExprNode::Kind::resource) return;
        follow(*node.operands[0]);
        if (node.kind == ExprNode::Kind::member) return take_member(node);
        const std::span<const Expr> indices = std::span(node.operands).subspan(1);
        if (subscripted_ && open_axes_.empty()) {
            for (const Expr& index : indices) take_item(index);
            return;
        }
        if (indices.size() == 1 && open_axes_.size() != 1) flatten(node);
        take_axes(indices, node);
        subscripted_ = true;
    }

    void take_member(const ExprNode& node) {
        const TypeInfo& type = *picked_.part.type;
        if (node.keeps_bits) {
            picked_.part.type = same_bits_type(type, node.type, node.span);
            picked_.part.path += "." + node.name;
            return;
        }
        const auto member = member_of(picked_.part, node.name);
        if (!member) {
            Diagnostic problem = error("unknown-field", name_span(node),
                                       fmt::format("{} has no field '{}'", type.name, node.name));
            if (type.kind != TypeInfo::Kind::scalar) fail(problem.suggest(node.name, member_names(type)));
            fail(problem.help(fmt::format("the number of elements is len({0}), and the extents are {0}.shape",
                                          resource_.name)));
        }
        picked_.part = *member;
    }

    void take_item(const Expr& index) {
        Member& part = picked_.part;
        if (part.path.empty() && region().parent.size() < layout_.shape.size()) {
            fail(error("wrong-type", index->span,
                       fmt::format("a single index already picks one element of '{}'", resource_.name))
                     .help(fmt::format("put one index for each axis in the same brackets, as in {}[r, c]",
                                       resource_.name)));
        }
        if (!part.type->element || is_range(index)) {
            fail(error("wrong-type", index->span,
                       fmt::format("this {} cannot be {}", part.type->name,
                                   is_range(index) ? "sliced" : "indexed"))
                     .help("inside an element, only an array or a vector takes an index, and only a single "
                           "one"));
        }
        const auto taken = positions_of(index, part.type->count, evaluator_, [&] { return part.type->name; });
        picked_.known = picked_.known && taken;
        const auto item = static_cast<uint64_t>(taken.value_or(Progression{}).first);
        part = {part.type->element, part.offset + item * part.type->element->size,
                fmt::format("{}[{}]", part.path, item)};
    }

    void flatten(const ExprNode& node) {
        if (picked_.known && !region().is_contiguous()) {
            fail(
                error("wrong-count", node.span, "this slice has gaps, so its elements cannot be counted flat")
                    .help("give one index or range for each of its axes"));
        }
        region() = {{element_count(region().parent)}, {region().hull()}, {region().count()}};
        open_axes_ = {0};
    }

    void take_axes(std::span<const Expr> indices, const ExprNode& node) {
        if (indices.size() > open_axes_.size()) {
            fail(error("wrong-count", node.span,
                       fmt::format("this has {} indices, but the shape of '{}' is {}", indices.size(),
                                   resource_.name, to_string(region().shape)))
                     .help("give one index for each axis, or a single flat one"));
        }
        const bool exact = picked_.known;
        std::vector<size_t> still_open;
        picked_.strides.clear();
        for (size_t k = 0; k < open_axes_.size(); ++k) {
            Progression taken{0, 1, region().ranges[open_axes_[k]].size()};
            if (k < indices.size() && exact) taken = take_axis(indices[k], open_axes_[k]);
            if (k < indices.size() && !is_range(indices[k])) continue;
            still_open.push_back(open_axes_[k]);
            picked_.strides.push_back(taken);
        }
        open_axes_ = std::move(still_open);
        region().shape.clear();
        for (const size_t axis : open_axes_) region().shape.push_back(region().ranges[axis].size());
    }

    /// What it takes, counted from the start of the narrowed axis.
    Progression take_axis(const Expr& index, size_t axis) {
        Range& held = region().ranges[axis];
        const auto taken = positions_of(index, held.size(), evaluator_, [&] {
            const std::string whole =
                fmt::format("{}'{}'", subscripted_ ? "this slice of " : "", resource_.name);
            return region().ranges.size() > 1 ? fmt::format("axis {} of {}", axis, whole) : whole;
        });
        picked_.known = picked_.known && taken;
        if (!taken) return {};
        const Range hull = taken->hull();
        held = {held.begin + hull.begin, held.begin + hull.end};
        return {taken->first - hull.begin, taken->step, taken->count};
    }

    const ExprNode& resource_;
    const ArrayLayout& layout_;
    Evaluator& evaluator_;
    Picked picked_;
    /// The axes of the region that no single index has picked yet.
    std::vector<size_t> open_axes_;
    bool subscripted_ = false;
};

std::optional<Progression> single_index(const Expr& index, uint64_t extent, Evaluator& evaluator,
                                        const Describe& describe) {
    const auto position = position_of(index, evaluator, describe);
    if (!position) return std::nullopt;
    if (*position < extent) return Progression{*position, 1, 1};
    Diagnostic problem = error("slice-bounds", index->span,
                               fmt::format("index {} is past the end of {}, which has {}", *position,
                                           describe(), counted(extent, "element")));
    fail(extent == 0 ? problem : problem.help(fmt::format("use an index from 0 to {}", extent - 1)));
}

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
    if (const Packed* list = value.packed()) return Value::integer(list->array.layout.shape[0]);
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

/// As in Python, `b[5:2:-1]` is 5, 4 and 3.
std::optional<Progression> backward_range(const ExprNode& range, Int step, uint64_t extent,
                                          Evaluator& evaluator, const Describe& describe) {
    std::array<Int, 2> ends{Int{extent} - 1, -1};
    for (size_t i = 0; i < ends.size(); ++i) {
        if (!range.operands[i]) continue;
        const auto given = single_index(range.operands[i], extent, evaluator, describe);
        if (!given) return std::nullopt;
        ends[i] = given->first;
    }
    if (ends[0] < ends[1]) {
        fail(error(
                 "slice-bounds", range.span,
                 fmt::format("the range {}:{} ends before it begins", to_string(ends[0]), to_string(ends[1])))
                 .help("with a step below 0, the higher index comes first"));
    }
    return Progression::until(std::max<Int>(ends[0], 0), extent == 0 ? 0 : ends[1], step);
}

}  // namespace

Progression Progression::until(Int first, Int end, Int step) {
    const Int count = (end - first + step + (step > 0 ? -1 : 1)) / step;
    return {first, step, static_cast<uint64_t>(std::clamp<Int>(count, 0, max_int))};
}

Range Progression::hull() const {
    const Int last = count == 0 ? first : at(count - 1);
    return {static_cast<uint64_t>(std::min(first, last)),
            static_cast<uint64_t>(std::max(first, last) + (count == 0 ? 0 : 1))};
}

std::optional<Progression> positions_of(const Expr& index, uint64_t extent, Evaluator& evaluator,
                                        const Describe& describe) {
    if (!is_range(index)) return single_index(index, extent, evaluator, describe);
    const std::vector<Expr>& bounds = index->operands;
    const Value written_step = has_step(index) ? evaluator.value_of(bounds[2]) : Value::integer(1);
    if (is_unknown(written_step)) return std::nullopt;
    const Int step = to_integer(written_step, bounds.back() ? bounds.back()->span : index->span);
    if (step == 0) {
        fail(error("slice-bounds", bounds[2]->span, "a slice cannot have a step of 0")
                 .help("use a step above or below 0"));
    }
    if (step < 0) return backward_range(*index, step, extent, evaluator, describe);
    const auto begin = bounds[0] ? position_of(bounds[0], evaluator, describe) : std::optional<uint64_t>(0);
    const auto end = bounds[1] ? position_of(bounds[1], evaluator, describe) : std::optional(extent);
    if (!begin || !end) return std::nullopt;
    if (*begin > extent || *end > extent) {
        fail(error("slice-bounds", index->span,
                   fmt::format("the range {}:{} goes past the end of {}, which has {}", *begin, *end,
                               describe(), counted(extent, "element")))
                 .help(fmt::format(
                     "a range counts elements and leaves out its end, so end it at {} or before", extent)));
    }
    if (*begin > *end) {
        fail(error("slice-bounds", index->span,
                   fmt::format("the range {}:{} ends before it begins", *begin, *end))
                 .help("the second number is the end, not a count"));
    }
    return Progression::until(*begin, *end, step);
}

bool is_slice(const Expr& bound) {
    return bound->kind == ExprNode::Kind::subscript && bound->operands[0]->kind == ExprNode::Kind::resource &&
           std::ranges::any_of(bound->operands, is_range) && std::ranges::none_of(bound->operands, has_step);
}

Picked Evaluator::pick(const Expr& expr) {
    const ExprNode& resource = *strided_resource(expr);
    return Narrowing(resource, frame_.shape(resource.slot).layout, *this).apply(*expr);
}

std::optional<Selection> select(const Expr& expr, Frame& frame) {
    Picked picked = Evaluator(frame, {}).pick(expr);
    if (!picked.known) return std::nullopt;
    return std::move(picked.selection);
}

Value Evaluator::geometry(const ExprNode& node) {
    const std::string_view name = node.function->name;
    const Expr& operand = node.operands[0];
    if (strided_resource(operand) == nullptr) {
        const Value value = value_of(operand);
        if (is_unknown(value)) return {};
        return name == "len" ? length_of(value, operand->span) : bytes_of(value, operand->span);
    }
    if (name == ".shape") return shape_value(frame_.shape(operand->slot).layout.shape);
    if (name.starts_with('.')) return image_extent(node, frame_.shape(operand->slot));
    const Picked picked = pick(operand);
    const Region& region = picked.selection.region;
    if (!picked.known && !region.shape.empty()) return {};
    uint64_t count = picked.strides.empty() ? region.count() : 1;
    for (const Progression& axis : picked.strides) count *= axis.count;
    if (name == "sizeof") return Value::integer(saturating_multiply(count, picked.part.type->size));
    const bool is_one_element = region.shape.empty() && operand->kind != ExprNode::Kind::resource;
    return Value::integer(is_one_element ? picked.part.type->count : count);
}

}  // namespace clpipe
