// The expression language, which stands wherever a pipeline takes a number. An expression goes through
// three stages, each a tree of `ExprNode`. `parse_expr` reads the text. `bind_expr` looks its names up
// in a `Scope` and folds what is constant. `evaluate` works out the rest in a `Frame`, which holds the
// variables and reads device data. In a dry run that data is `Unknown`, and so is whatever depends on it.
// What has many elements or terms is compiled by formula/ to work on a block of them at a time.
// This folder knows nothing of YAML, steps or devices.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "types/value.hpp"

namespace clpipe {

enum class Operator {
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    modulo,
    power,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,
    logical_not,
    negate,
    bit_not,
};

struct Function;
struct ExprNode;
/// Immutable, so trees share their parts. Null stands for an expression that was left out.
using Expr = std::shared_ptr<const ExprNode>;

struct ExprNode {
    enum class Kind {
        /// `value`
        constant,
        /// `name`; binding replaces it.
        name,
        /// `op` on `operands`
        unary,
        binary,
        /// `name(operands...)`; binding sets `function`, or turns it into another kind.
        call,
        /// `operands[0].name`
        member,
        /// `operands[0][operands[1], ...]`
        subscript,
        /// `operands[0]:operands[1]` in a subscript; either may be null. A third operand is a step.
        range,
        /// `operands[2] for name in operands[0] if operands[1]`, which is the argument of a reduction. The
        /// condition may be null, and `operands[2]` may be the next `for` part. Binding numbers the index in
        /// `slot`, and makes `operands[0]` a range with all three operands.
        loop,
        /// `[operands...]`, from an expression or from YAML.
        list,
        /// A YAML mapping, whose operands are entries: `name: operands[0]`.
        mapping,
        entry,

        // The rest come only from binding.

        /// `type(operands...)`
        cast,
        /// The host variable in `slot`, called `name`.
        variable,
        /// The buffer or image that the name in `slot` stands for, called `name`.
        resource,
        /// Index number `slot`: those of the enclosing formula come first, and then those of `for` parts.
        index,
    };

    /// `==` between two lists is true if `all` items are equal, and `!=` if `any` differ.
    enum class ListTest : uint8_t { none, all, any };

    Kind kind = Kind::constant;
    /// Set by binding, on such a test and on what passes its one answer on, as `not` does.
    ListTest list_test = ListTest::none;
    /// Of a variable: its latest `set` in the text gives it a list.
    bool holds_list = false;
    /// Of a cast or a member: it gives the same bits as a `type`, as `as_uint(x)` does.
    bool keeps_bits = false;
    Operator op = Operator::add;
    uint32_t slot = 0;
    /// Set by `make_expr`: the levels of the tree, and its nodes with shared parts counted each time.
    uint32_t depth = 1;
    uint32_t weight = 1;
    /// Set by `make_expr`: an `index_bit` for each index that it uses, other than those of its own loops.
    uint64_t free_indices = 0;
    Span span;
    std::string name;
    Value value;
    Type type;
    const Function* function = nullptr;
    std::vector<Expr> operands;
    /// Of the index of a `for` part: the range that it runs through.
    Expr over;
};

/// The slots from this one on share a bit, so only a formula may have them.
constexpr uint32_t max_loop_slot = 63;

constexpr uint64_t index_bit(uint32_t slot) {
    return uint64_t{1} << (slot < max_loop_slot ? slot : max_loop_slot);
}

constexpr uint32_t max_expr_depth = 256;
constexpr uint32_t max_expr_weight = 1'000'000;

/// Fails with `expression-too-large` past either limit, so every walk of a tree is bounded.
Expr make_expr(ExprNode node);
Expr make_expr(ExprNode::Kind kind, Span span, std::vector<Expr> operands, std::string name = {});
Expr constant_expr(Value value, Span span);
[[noreturn]] void fail_as_too_deep(const Span& span);

/// Text with `${expr}` or `${expr:04}` in it.
struct Template {
    struct Part {
        std::string literal;
        /// Follows the literal; may be null.
        Expr expr;
        std::string format;
    };
    std::vector<Part> parts;
    Span span;
};

}  // namespace clpipe
