#include "document/combinations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/overloaded.hpp"
#include "expr/formula/formula.hpp"

namespace clpipe {
namespace {

/// One condition as a formula over the axes that it uses. That is worked out a block at a time, a hundred
/// times as fast as one by one, and the answers are remembered.
class ConditionTable {
public:
    ConditionTable(const Expr& condition, const Shape& all_extents, uint64_t most_blocks)
        : condition_(condition), extents_(all_extents.size(), 1) {
        for (uint32_t axis = 0; axis < extents_.size(); ++axis) {
            if ((condition->free_indices & index_bit(axis)) == 0) continue;
            axes_.push_back(axis);
            extents_[axis] = all_extents[axis];
        }
        count_ = element_count(extents_);
        blocks_.resize(std::min(divide_up(count_, length), most_blocks));
        const Expr denial = make_expr({.kind = ExprNode::Kind::unary,
                                       .op = Operator::logical_not,
                                       .span = condition->span,
                                       .operands = {condition}});
        formula_ = std::make_unique<Formula>(denial, extents_, numeric_type(Scalar::u8), frame_);
    }

    /// The number of axes that must have a value.
    size_t depth() const { return axes_.empty() ? 0 : axes_.back() + 1; }

    /// Adds to `steps` what a new block costs.
    bool is_false_at(const Shape& index, uint64_t& steps) {
        uint64_t at = 0;
        for (const uint32_t axis : axes_) at = at * extents_[axis] + index[axis];
        const uint64_t start = at / length * length;
        Block& block = blocks_[at / length % blocks_.size()];
        if (std::exchange(block.start, start) != start) {
            steps += length;
            block.is_whole = Diagnostics().attempt([&] {
                formula_->produce({start, std::min(start + length, count_)}, block.denied.data());
            });
        }
        if (block.is_whole) return block.denied[at - start] != std::byte{0};
        try {
            return !to_boolean(evaluate(condition_, frame_, index), condition_->span);
        } catch (const Failure&) {
            return false;
        }
    }

private:
    static constexpr uint64_t length = 256;

    struct Block {
        uint64_t start = saturated;
        /// False if one of its elements cannot be evaluated.
        bool is_whole = false;
        std::array<std::byte, length> denied{};
    };

    Expr condition_;
    ConstantFrame frame_{nullptr};
    std::vector<uint32_t> axes_;
    /// 1 for the other axes.
    Shape extents_;
    uint64_t count_ = 0;
    std::unique_ptr<Formula> formula_;
    std::vector<Block> blocks_;
};

void split_at_and(const Expr& condition, std::vector<Expr>& parts) {
    if (condition->kind != ExprNode::Kind::binary || condition->op != Operator::logical_and)
        return parts.push_back(condition);
    for (const Expr& side : condition->operands) split_at_and(side, parts);
}

/// By their depth.
std::vector<std::vector<ConditionTable>> tables_for(const std::vector<Expr>& conditions,
                                                    const Shape& extents) {
    constexpr uint64_t most_blocks = 32768;
    std::vector<Expr> parts;
    for (const Expr& condition : conditions) split_at_and(condition, parts);
    std::vector<std::vector<ConditionTable>> tables(extents.size() + 1);
    for (const Expr& part : parts) {
        ConditionTable table(part, extents, divide_up(most_blocks, parts.size()));
        tables[table.depth()].push_back(std::move(table));
    }
    return tables;
}

}  // namespace

Shape extents_of(std::span<const ParamAxis> axes) {
    Shape extents;
    for (const ParamAxis& axis : axes) extents.push_back(axis.values.size());
    return extents;
}

std::vector<Param> combination_at(std::span<const ParamAxis> axes, uint64_t number) {
    const Shape index = unflatten(number, extents_of(axes));
    std::vector<Param> params(axes.size());
    for (size_t k = 0; k < axes.size(); ++k) params[k] = {{axes[k].name.text, {}}, axes[k].values[index[k]]};
    return params;
}

Value property_value(const Property& property) {
    return std::visit(Overloaded{
                          [](bool truth) { return Value::boolean(truth); },
                          [](uint64_t number) { return Value::integer(number); },
                          [](const std::string& text) { return Value::text(text); },
                          [](const std::vector<uint64_t>& numbers) {
                              Composite list;
                              for (const uint64_t number : numbers)
                                  list.items.push_back(Value::integer(number));
                              return Value::composite(std::move(list));
                          },
                      },
                      property);
}

Expr ParamScope::bind(const Expr& expr, const std::string& advice) {
    try {
        return bind_expr(expr, *this, std::vector<Name>(axes_.size()));
    } catch (const Failure& failure) {
        bound_lets_.clear();
        depth_ = 0;
        Diagnostic problem = failure.diagnostic();
        if (!problem.span) problem.span = expr->span;
        fail(problem.code == "unknown-name" ? problem.note(advice) : problem);
    }
}

Value ParamScope::constant(const Expr& expr, const std::string& advice) {
    return evaluate_constant(bind(expr, advice));
}

Expr ParamScope::find(const Name& name) {
    constexpr size_t longest_chain = 200;
    const auto has_name = [&](const auto& each) { return each.name.text == name.text; };
    if (const auto axis = std::ranges::find_if(axes_, has_name); axis != axes_.end()) {
        const auto slot = static_cast<uint32_t>(axis - axes_.begin());
        return make_expr(ExprNode::Kind::subscript, name.span,
                         {constant_expr(Value::composite({nullptr, axis->values, {}}), name.span),
                          make_expr({.kind = ExprNode::Kind::index, .slot = slot, .span = name.span})});
    }
    if (const auto param = std::ranges::find_if(fixed_, has_name); param != fixed_.end())
        return constant_expr(param->value, name.span);
    const auto let = std::ranges::find_if(lets_, has_name);
    if (let == lets_.end()) return nullptr;
    if (!let->value) throw AlreadyReported();
    const auto [entry, is_new] = bound_lets_.try_emplace(name.text);
    if (is_new && depth_ < longest_chain) {
        ++depth_;
        entry->second = bind_expr(let->value, *this, std::vector<Name>(axes_.size()));
        --depth_;
    }
    if (entry->second) return entry->second;
    fail(error("declaration-cycle", name.span,
               fmt::format("'{}' depends on itself, or on a chain of over {} lets", name.text, longest_chain))
             .help("give one of them a value that does not depend on the others"));
}

std::vector<std::string> ParamScope::names() {
    std::vector<std::string> all;
    all.reserve(axes_.size() + fixed_.size() + lets_.size());
    for (const ParamAxis& axis : axes_) all.push_back(axis.name.text);
    for (const Param& param : fixed_) all.push_back(param.name.text);
    for (const NamedExpr& let : lets_) all.push_back(let.name.text);
    return all;
}

Value ParamScope::device_property(const Name& name) {
    if (device_ != nullptr && device_->properties.contains(name.text))
        return property_value(device_->properties.at(name.text));
    fail(error("unknown-name", name.span, fmt::format("device.{} is not known here", name.text)));
}

Value ParamScope::has_extension(const std::string& name) {
    if (device_ == nullptr) fail(error("unknown-name", {}, "the device's extensions are not known here"));
    return Value::boolean(device_->has_extension(name).value_or(false));
}

/// Counts through the combinations like an odometer. A condition is tested as soon as the last of its axes
/// has a value, which rules out all that follow from there at once.
std::vector<uint64_t> sift(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions,
                           uint64_t most, const Span& place) {
    constexpr uint64_t most_steps = 50'000'000;
    const Shape extents = extents_of(axes);
    auto tables = tables_for(conditions, extents);
    std::vector<uint64_t> kept;
    Shape index(axes.size());
    size_t depth = 0;
    for (uint64_t steps = element_count(extents) < saturated ? 0 : most_steps; steps < most_steps; ++steps) {
        if (std::ranges::none_of(tables[depth],
                                 [&](ConditionTable& each) { return each.is_false_at(index, steps); })) {
            if (depth < index.size()) {
                index[depth++] = 0;
                continue;
            }
            uint64_t& number = kept.emplace_back();
            for (size_t axis = 0; axis < depth; ++axis) number = number * extents[axis] + index[axis];
        }
        while (depth > 0 && ++index[depth - 1] == extents[depth - 1]) --depth;
        if (depth == 0 || kept.size() == most) return kept;
    }
    fail(error("space-too-large", place, "there are too many combinations to go through")
             .help("use fewer values, or put first the params whose conditions rule out the most"));
}

void raise_errors(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions, uint64_t number) {
    ConstantFrame frame(nullptr);
    const Shape index = unflatten(number, extents_of(axes));
    for (const Expr& condition : conditions)
        holds(constant_expr(Evaluator(frame, index, true).value_of(condition), condition->span), frame,
              ExitStatus::invalid);
}

}  // namespace clpipe
