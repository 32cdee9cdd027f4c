#include "expr/list_tests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "expr/arrays.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"

namespace clpipe {
namespace {

using ListTest = ExprNode::ListTest;

struct SelectionForm {
    bool has_elements = false;
    /// Each element is a vector or an array.
    bool has_parts = false;
};

/// An index or a bound that is not a constant becomes unknown.
Expr with_constant_indices(const Expr& expr) {
    if (!expr || expr->kind == ExprNode::Kind::resource) return expr;
    ExprNode node = *expr;
    for (Expr& operand : node.operands) {
        if (!operand || operand->kind == ExprNode::Kind::constant) continue;
        const bool is_selected = node.kind != ExprNode::Kind::range && &operand == node.operands.data();
        operand = is_selected || operand->kind == ExprNode::Kind::range ? with_constant_indices(operand)
                                                                        : constant_expr({}, operand->span);
    }
    return make_expr(std::move(node));
}

SelectionForm form_of_selection(const Expr& expr, Scope& scope) {
    const ExprNode& resource = *selected_resource(expr);
    const ResourceShape* shape = scope.fixed_shape(resource.slot, resource.span);
    if (shape == nullptr) return {expr.get() == &resource || is_slice(expr)};
    ConstantFrame frame(shape);
    SelectionForm form;
    Diagnostics().attempt([&] {
        const Picked picked = Evaluator(frame, {}).pick(with_constant_indices(expr));
        const Region& region = picked.selection.region;
        form = {!region.shape.empty() && (region.count() > 1 || !picked.known),
                picked.part.type->element != nullptr};
    });
    return form;
}

bool is_marked(const Expr& expr) {
    return expr && expr->list_test != ListTest::none;
}

bool any_gives_list(std::span<const Expr> operands, Scope& scope) {
    return std::ranges::any_of(operands, [&](const Expr& operand) { return gives_list(operand, scope); });
}

/// `&`, `|` and `^` also combine single truth values.
bool is_arithmetic(Operator op) {
    return op <= Operator::shift_right || op == Operator::negate || op == Operator::bit_not;
}

/// How `node` misuses the list test among its operands; empty if one answer serves there.
std::string misuse_of(const ExprNode& test, const ExprNode& node, Scope& scope) {
    using Kind = ExprNode::Kind;
    if (node.kind == Kind::unary || node.kind == Kind::binary) {
        if (is_arithmetic(node.op)) return "it is used in arithmetic";
        return !is_lazy(node) && any_gives_list(node.operands, scope) ? "it is combined with a list" : "";
    }
    if (node.kind == Kind::subscript) return "it is used as an index";
    if (node.kind == Kind::cast)
        return node.type->kind == TypeInfo::Kind::vector && node.operands.size() == 1 ? "it fills a vector"
                                                                                      : "";
    if (node.kind != Kind::call || node.name == "bool") return "";
    if (node.function->kind == Function::Kind::choice) {
        // A constant test, such as one of two shapes, picks a whole setting.
        const bool selects = &test == node.operands[0].get() && test.kind != Kind::constant &&
                             any_gives_list(node.operands, scope);
        return selects ? "it chooses between lists" : "";
    }
    // all(a == b) and any(a != b) give the same either way.
    const bool agrees = test.list_test == ListTest::all ? node.name == "all" || node.name == "min"
                                                        : node.name == "any" || node.name == "max";
    return agrees && node.operands.size() == 1 ? "" : fmt::format("it is passed to {}()", node.name);
}

}  // namespace

bool gives_list(const Expr& expr, Scope& scope) {
    using Kind = ExprNode::Kind;
    if (!expr || is_marked(expr)) return false;
    if (selected_resource(expr) != nullptr) {
        const SelectionForm form = form_of_selection(expr, scope);
        return form.has_elements || form.has_parts;
    }
    const std::span<const Expr> operands = expr->operands;
    switch (expr->kind) {
        case Kind::constant: {
            if (const Packed* list = expr->value.packed()) return list->array.layout.count() > 1;
            const Composite* parts = expr->value.parts();
            return parts != nullptr && parts->names.empty() && parts->items.size() > 1;
        }
        case Kind::variable: return expr->holds_list;
        case Kind::list: return operands.size() > 1;
        case Kind::subscript:
            return std::ranges::any_of(operands, [](const Expr& each) { return each->kind == Kind::range; });
        case Kind::unary:
        case Kind::binary: return any_gives_list(operands, scope);
        case Kind::cast:
            return expr->type->element || (expr->type->is_numeric() && any_gives_list(operands, scope));
        case Kind::call:
            if (expr->function->kind == Function::Kind::choice)
                return any_gives_list(operands.subspan(1), scope);
            return expr->function->kind == Function::Kind::array ||
                   (goes_item_by_item(*expr) && any_gives_list(operands, scope));
        default: return false;
    }
}

ListTest list_test_of(const ExprNode& node, Scope& scope) {
    using Kind = ExprNode::Kind;
    const std::vector<Expr>& operands = node.operands;
    if (node.kind == Kind::binary && (node.op == Operator::equal || node.op == Operator::not_equal)) {
        if (operands[1]->value.is_number() || !gives_list(operands[0], scope) ||
            !gives_list(operands[1], scope))
            return ListTest::none;
        return node.op == Operator::equal ? ListTest::all : ListTest::any;
    }
    const auto marked = std::ranges::find_if(operands, is_marked);
    if (marked == operands.end()) return ListTest::none;
    const ListTest test = (*marked)->list_test;
    if (node.kind == Kind::unary && node.op == Operator::logical_not)
        return test == ListTest::all ? ListTest::any : ListTest::all;
    const bool combines = node.kind == Kind::binary && node.op >= Operator::bit_and &&
                          node.op <= Operator::bit_xor && !any_gives_list(operands, scope);
    const bool converts = node.kind == Kind::cast ? node.type->kind == TypeInfo::Kind::scalar
                                                  : node.kind == Kind::call && node.name == "bool";
    return combines || converts ? test : ListTest::none;
}

void check_list_tests(const ExprNode& node, Scope& scope) {
    for (const Expr& operand : node.operands) {
        if (!is_marked(operand)) continue;
        const std::string use = misuse_of(*operand, node, scope);
        if (!use.empty()) return warn_of_list_test(operand, use, scope);
    }
}

void check_list_test_as_data(const Expr& data, bool is_formula, const Expr& target, Scope& scope) {
    if (!is_marked(data)) return;
    const SelectionForm form = form_of_selection(target, scope);
    if (form.has_parts) return warn_of_list_test(data, "it stands for every lane of a vector", scope);
    if (form.has_elements && !(is_formula && uses_index(data)))
        warn_of_list_test(data, "it stands for every element", scope);
}

void warn_of_list_test(const Expr& expr, std::string_view use, Scope& scope) {
    if (!is_marked(expr)) return;
    scope.warn(warning("list-equality", expr->span,
                       fmt::format("this compares two lists as wholes and gives one answer, but {}", use))
                   .help("for an answer for each item, write eq(a, b) or ne(a, b)")
                   .help("if one answer is meant, write all(a == b) or any(a != b)"));
}

}  // namespace clpipe
