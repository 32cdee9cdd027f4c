#include "document/combinations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "expr/evaluator.hpp"

namespace clpipe {
namespace {

/// One value of each axis.
class Position final : public Frame {
public:
    Position(std::span<const ParamAxis> axes, Shape start) : index(std::move(start)), axes_(axes) {}

    const Value& variable(const ExprNode& node) override { return axes_[node.slot].values[index[node.slot]]; }
    const ResourceShape& shape(uint32_t /*slot*/) override { throw AlreadyReported(); }
    std::optional<HostArray> read(uint32_t /*slot*/, const Region& /*region*/, const Span& /*span*/) override {
        return std::nullopt;
    }
    std::optional<HostArray> read_some(uint32_t /*slot*/, const Span& /*span*/) override { return std::nullopt; }

    Shape index;

private:
    std::span<const ParamAxis> axes_;
};

/// Goes through the combinations like an odometer. A condition is tested as soon as the last of its axes has a
/// value, which rules out all that follow from there at once. Most conditions use few axes, so their answers
/// are remembered as well.
class Sieve {
public:
    Sieve(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions)
        : extents_(extents_of(axes)), position_(axes, Shape(axes.size())), tests_(axes.size() + 1) {
        for (const Expr& condition : conditions) add(condition);
    }

    /// False if it gave up.
    bool collect(uint64_t most, std::vector<uint64_t>& kept) {
        constexpr uint64_t most_steps = 50'000'000;
        Shape& index = position_.index;
        size_t depth = 0;
        for (uint64_t step = 0; step < most_steps; ++step) {
            if (std::ranges::all_of(tests_[depth], [&](Test& test) { return passes(test); })) {
                if (depth < index.size()) {
                    index[depth++] = 0;
                    continue;
                }
                uint64_t number = 0;
                for (size_t axis = 0; axis < depth; ++axis) number = number * extents_[axis] + index[axis];
                kept.push_back(number);
            }
            while (depth > 0 && ++index[depth - 1] == extents_[depth - 1]) --depth;
            if (depth == 0 || kept.size() == most) return true;
        }
        return false;
    }

private:
    struct Test {
        Expr condition;
        std::vector<uint32_t> axes;
        /// By the values of its own axes. Empty if there are too many.
        std::vector<std::optional<bool>> answers;
    };

    void add(const Expr& condition) {
        if (condition->kind == ExprNode::Kind::binary && condition->op == Operator::logical_and) {
            for (const Expr& side : condition->operands) add(side);
            return;
        }
        Dependencies needs;
        collect_dependencies(condition, needs);
        uint64_t count = 1;
        size_t depth = 0;
        for (const uint32_t axis : needs.variables) {
            count = saturating_multiply(count, extents_[axis]);
            depth = std::max<size_t>(depth, axis + 1);
        }
        if (count > room_for_answers_) count = 0;
        room_for_answers_ -= count;
        tests_[depth].push_back({condition, needs.variables, std::vector<std::optional<bool>>(count)});
    }

    bool passes(Test& test) {
        if (test.answers.empty()) return evaluate(test.condition);
        uint64_t at = 0;
        for (const uint32_t axis : test.axes) at = at * extents_[axis] + position_.index[axis];
        std::optional<bool>& answer = test.answers[at];
        if (!answer) answer = evaluate(test.condition);
        return *answer;
    }

    bool evaluate(const Expr& condition) {
        try {
            return holds(condition, position_, ExitStatus::invalid) != false;
        } catch (const Failure&) {
            return true;
        }
    }

    Shape extents_;
    Position position_;
    /// By the number of axes that must have a value.
    std::vector<std::vector<Test>> tests_;
    uint64_t room_for_answers_ = 4'000'000;
};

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
        return bind_expr(expr, *this);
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
        return make_expr({.kind = ExprNode::Kind::variable, .slot = slot, .span = name.span, .name = name.text});
    }
    if (const auto param = std::ranges::find_if(fixed_, has_name); param != fixed_.end())
        return constant_expr(param->value, name.span);
    const auto let = std::ranges::find_if(lets_, has_name);
    if (let == lets_.end()) return nullptr;
    if (!let->value) throw AlreadyReported();
    const auto [entry, is_new] = bound_lets_.try_emplace(name.text);
    if (is_new && depth_ < longest_chain) {
        ++depth_;
        entry->second = bind_expr(let->value, *this);
        --depth_;
    }
    if (entry->second) return entry->second;
    fail(error("declaration-cycle", name.span,
               fmt::format("'{}' depends on itself, or on a chain of over {} lets", name.text, longest_chain))
             .help("give one of them a value that does not depend on the others"));
}

std::vector<std::string> ParamScope::names() {
    std::vector<std::string> all;
    all.reserve(fixed_.size() + lets_.size());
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

std::vector<uint64_t> sift(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions, uint64_t most,
                           const Span& place) {
    std::vector<uint64_t> kept;
    if (element_count(extents_of(axes)) < saturated && Sieve(axes, conditions).collect(most, kept)) return kept;
    fail(error("space-too-large", place, "there are too many combinations to go through")
             .help("use fewer values, or put first the params whose conditions rule out the most"));
}

void raise_errors(std::span<const ParamAxis> axes, const std::vector<Expr>& conditions, uint64_t number) {
    Position position(axes, unflatten(number, extents_of(axes)));
    for (const Expr& condition : conditions) holds(condition, position, ExitStatus::invalid);
}

}  // namespace clpipe
