#include "expr/bind.hpp"

#include <fmt/core.h>

#include <numbers>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "expr/evaluator.hpp"
#include "expr/functions.hpp"
#include "expr/list_tests.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// A name's meaning, placed where the name is used so that errors point there.
Expr moved_to(const Expr& meaning, const Span& span) {
    if (!meaning->operands.empty() && selected_resource(meaning) == nullptr) return meaning;
    auto copy = std::make_shared<ExprNode>(*meaning);
    copy->span = span;
    return copy;
}

[[noreturn]] void fail_as_misplaced(const ExprNode& node, std::string_view place) {
    fail(error("misplaced-word", name_span(node), fmt::format("'{}' cannot be used here", node.name))
             .help(fmt::format("it can only be {}", place)));
}

void check_argument_count(const ExprNode& node, size_t least, size_t most) {
    const size_t given = node.operands.size();
    if (given >= least && given <= most) return;
    const char* bound = least == most ? "" : given < least ? "at least " : "at most ";
    fail(error("wrong-count", node.span,
               fmt::format("{}() takes {}{}, but this has {}", node.name, bound,
                           counted(given < least ? least : most, "argument"), given)));
}

std::vector<std::string> callable_names() {
    std::vector<std::string> names{"has_extension"};
    for (const Function& function : functions()) {
        if (!function.name.starts_with('.')) names.emplace_back(function.name);
    }
    for (const std::string& type : builtin_type_names()) names.insert(names.end(), {type, "as_" + type});
    return names;
}

class Binder {
public:
    Binder(Scope& scope, const std::vector<Name>& indices) : scope_(scope) {
        for (const Name& index : indices) indices_.emplace_back(index.text, next_index(index.text, nullptr));
    }

    /// `guarded` says that evaluation may never get here.
    Expr bind(const Expr& expr, bool guarded) {
        if (!expr) return nullptr;
        switch (expr->kind) {
            case Kind::name: return bind_name(*expr);
            case Kind::call: return expr->function != nullptr ? expr : bind_call(*expr, guarded);
            case Kind::member: return bind_member(*expr, guarded);
            case Kind::loop:
                fail(
                    error("misplaced-word", expr->span, "`for` cannot be used here")
                        .help(
                            "it goes in the only argument of sum, mean, min, max, any, all, argmin or argmax")
                        .help(formula_hint));
            case Kind::constant:
            case Kind::cast:
            case Kind::variable:
            case Kind::resource:
            case Kind::index: return expr;
            default: return bind_operands(*expr, guarded);
        }
    }

private:
    using Kind = ExprNode::Kind;

    Expr next_index(const std::string& name, const Expr& over) const {
        return make_expr({.kind = Kind::index,
                          .slot = static_cast<uint32_t>(indices_.size()),
                          .name = name,
                          .over = over});
    }

    Expr find(const Name& name) {
        const auto index = std::find_if(indices_.rbegin(), indices_.rend(),
                                        [&](const auto& each) { return each.first == name.text; });
        return index != indices_.rend() ? index->second : scope_.find(name);
    }

    /// `for x in list` counts through the list, with `x` standing for its item.
    Expr bind_loop(const ExprNode& node, bool guarded) {
        if (indices_.size() >= max_loop_slot) {
            fail(error("expression-too-large", node.span,
                       fmt::format("this has more than {} indices", max_loop_slot)));
        }
        const Expr& over = node.operands[0];
        const bool counts = over->kind == Kind::call && over->name == "range";
        if (counts && (over->operands.empty() || over->operands.size() > 3)) {
            fail(error("wrong-count", over->span,
                       fmt::format("range() takes 1 to 3 arguments, but this has {}", over->operands.size()))
                     .help("write range(end), range(begin, end) or range(begin, end, step)"));
        }
        const Expr list = counts ? nullptr : bind(over, guarded);
        if (list && list->value.is_number()) {
            fail(error("wrong-type", over->span, "`for` runs over a range or a list, but this is one number")
                     .help("to count up to n, write range(n)"));
        }
        std::vector<Expr> bounds =
            counts ? over->operands : std::vector{make_expr(Kind::call, over->span, {over}, "len")};
        if (bounds.size() == 1) bounds.insert(bounds.begin(), constant_expr(Value::integer(0), over->span));
        if (bounds.size() == 2) bounds.push_back(constant_expr(Value::integer(1), over->span));
        ExprNode loop = node;
        loop.slot = static_cast<uint32_t>(indices_.size());
        loop.operands[0] = bind(make_expr(Kind::range, over->span, std::move(bounds)), guarded);
        const Expr index = next_index(node.name, loop.operands[0]);
        indices_.emplace_back(node.name,
                              counts ? index : make_expr(Kind::subscript, over->span, {list, index}));
        loop.operands[1] = bind(node.operands[1], true);
        const Expr& inner = node.operands[2];
        loop.operands[2] = inner->kind == Kind::loop ? bind_loop(*inner, true) : bind(inner, true);
        indices_.pop_back();
        return make_expr(std::move(loop));
    }

    Expr bind_name(const ExprNode& node) {
        if (const Expr meaning = find({node.name, node.span})) return moved_to(meaning, node.span);
        if (node.name == "pi") return constant_expr(Value::real(std::numbers::pi), node.span);
        if (const auto number = read_non_finite(node.name))
            return constant_expr(Value::real(*number), node.span);
        if (node.name == "nullptr") fail_as_misplaced(node, "a whole argument of a kernel");
        fail_as_unknown(node);
    }

    [[noreturn]] void fail_as_unknown(const ExprNode& node) {
        Diagnostic problem = error("unknown-name", node.span, fmt::format("unknown name '{}'", node.name));
        std::vector<std::string> names = scope_.names();
        for (const auto& index : indices_) names.push_back(index.first);
        std::erase(names, "");
        if (node.name == "i" && indices_.empty()) fail(problem.help(formula_hint));
        const char* hint = hint_for_name(node.name);
        if (hint != nullptr && !nearest(node.name, names)) fail(problem.help(hint));
        if (problem.suggest(node.name, names).remarks.empty())
            problem.help("declare it under params, let, buffers or images");
        fail(problem);
    }

    Expr bind_member(const ExprNode& node, bool guarded) {
        const ExprNode& whole = *node.operands[0];
        if (whole.kind == Kind::name && whole.name == "device" && !find({whole.name, whole.span})) {
            return constant_expr(scope_.device_property({node.name, name_span(node)}), node.span);
        }
        ExprNode bound = node;
        bound.operands[0] = bind(node.operands[0], guarded);
        if (const Function* function = geometry_member(bound)) {
            bound.kind = Kind::call;
            bound.function = function;
        }
        return folded(std::move(bound), guarded);
    }

    /// Null unless `node` asks for the shape or an extent of a resource, rather than for a field.
    const Function* geometry_member(const ExprNode& node) {
        const ExprNode& whole = *node.operands[0];
        const Function* function = whole.kind == Kind::resource ? find_function("." + node.name) : nullptr;
        if (function == nullptr || node.name == "shape") return function;
        const ResourceShape* shape = scope_.fixed_shape(whole.slot, whole.span);
        return shape != nullptr && shape->layout.type->field(node.name) != nullptr ? nullptr : function;
    }

    Expr bind_call(const ExprNode& node, bool guarded) {
        if (node.name == "has_extension") return bind_extension_test(node);
        ExprNode call = node;
        call.function = find_function(node.name);
        if (call.function != nullptr && call.function->yields_to_types && scope_.declares_type(node.name))
            call.function = nullptr;
        const Type bits = node.name.starts_with("as_") ? builtin_type(node.name.substr(3)) : nullptr;
        if (bits && !scope_.declares_type(node.name)) return bind_same_bits(node, bits, guarded);
        if (call.function == nullptr) {
            call.kind = Kind::cast;
            call.type = called_type(node);
            check_argument_count(node, 1, SIZE_MAX);
            return bind_operands(std::move(call), guarded);
        }
        check_argument_count(node, call.function->least_arguments, call.function->most_arguments);
        if (const Type type = node.name == "sizeof" ? written_type(*node.operands[0]) : nullptr) {
            return constant_expr(Value::integer(type->size), node.span);
        }
        if (call.function->kind == Function::Kind::reduction && node.operands.size() == 1 &&
            node.operands[0]->kind == Kind::loop) {
            call.operands[0] = bind_loop(*node.operands[0], guarded);
            return folded(std::move(call), guarded);
        }
        return bind_operands(std::move(call), guarded);
    }

    /// On a resource it is a member, so that no NaN is changed by passing through a double.
    Expr bind_same_bits(ExprNode node, const Type& type, bool guarded) {
        check_argument_count(node, 1, 1);
        node.operands[0] = bind(node.operands[0], guarded);
        node.kind = selected_resource(node.operands[0]) != nullptr ? Kind::member : Kind::cast;
        node.keeps_bits = true;
        node.type = type;
        return folded(std::move(node), guarded);
    }

    Type called_type(const ExprNode& node) {
        if (node.name == "local" || node.name == "reinterpret")
            fail_as_misplaced(node, "a whole argument of a kernel");
        if (node.name == "range") fail_as_misplaced(node, "what a `for` runs over");
        if (node.name == "files") fail_as_misplaced(node, "what a `for` step runs over");
        if (Type type = find_type({node.name, name_span(node)})) return type;
        Diagnostic problem = error("unknown-function", name_span(node),
                                   fmt::format("unknown function or type '{}'", node.name));
        if (find({node.name, name_span(node)}))
            fail(problem.help(fmt::format("an index goes in brackets, as in {}[i]", node.name)));
        if (const char* hint = hint_for_name(node.name)) fail(problem.help(hint));
        fail(problem.suggest(node.name, callable_names()));
    }

    /// A parameter whose value is the name of a type stands for that type.
    Type find_type(const Name& name) {
        if (Type type = builtin_type(name.text)) return type;
        const Expr meaning = find(name);
        if (!meaning) return scope_.find_type(name);
        const auto* text = std::get_if<Text>(&meaning->value.data);
        return text != nullptr ? scope_.find_type({text->text, name.span}) : nullptr;
    }

    /// The operand of `sizeof` as a type, such as `Particle` or `float[4]`; null when it is a value.
    Type written_type(const ExprNode& node) {
        if (node.kind == Kind::name) {
            Type type = find_type({node.name, node.span});
            if (type || find({node.name, node.span})) return type;
            fail(error("unknown-name", node.span, fmt::format("unknown type '{}'", node.name))
                     .suggest(node.name, builtin_type_names()));
        }
        const Type element = node.kind == Kind::subscript && node.operands.size() == 2
                                 ? written_type(*node.operands[0])
                                 : nullptr;
        if (!element) return nullptr;
        const Expr count = bind(node.operands[1], false);
        if (count->kind != Kind::constant || !count->value.known() ||
            to_integer(count->value, count->span) < 0) {
            fail(error("wrong-type", count->span,
                       "the length of an array type must be a constant of at least 0"));
        }
        return array_type(element, static_cast<uint64_t>(to_integer(count->value, count->span)));
    }

    Expr bind_extension_test(const ExprNode& node) {
        check_argument_count(node, 1, 1);
        const ExprNode& written = *node.operands[0];
        const bool is_bare = written.kind == Kind::name && !find({written.name, written.span});
        const Expr operand = is_bare ? node.operands[0] : bind(node.operands[0], false);
        const auto* name = std::get_if<Text>(&operand->value.data);
        if (name == nullptr) {
            fail(error("wrong-type", written.span,
                       "has_extension() needs the name of an extension as constant text")
                     .help(fmt::format("put it in quotes, as in has_extension(\"{}\")",
                                       is_bare ? written.name : "cl_khr_fp64")));
        }
        return constant_expr(scope_.has_extension(name->text), node.span);
    }

    Expr bind_operands(ExprNode node, bool guarded) {
        const bool lazy = is_lazy(node);
        for (size_t i = 0; i < node.operands.size(); ++i) {
            const bool may_be_skipped = lazy && i > 0 && !surely_reaches(node, i);
            node.operands[i] = bind(node.operands[i], guarded || may_be_skipped);
        }
        return folded(std::move(node), guarded);
    }

    static bool surely_reaches(const ExprNode& lazy, size_t operand) {
        const ExprNode& test = *lazy.operands[0];
        if (test.kind != Kind::constant || !test.value.is_number()) return false;
        const bool needs_truth = lazy.kind == Kind::call ? operand == 1 : lazy.op == Operator::logical_and;
        return to_boolean(test.value, test.span) == needs_truth;
    }

    Expr folded(ExprNode node, bool guarded) {
        node.list_test = list_test_of(node, scope_);
        const Expr expr = make_expr(std::move(node));
        // Outside the `try`, because the scope's own failures would not come again at evaluation.
        const ResourceShape* shape = measured_shape(*expr);
        Expr result = expr;
        try {
            result = fold(expr, shape);
        } catch (const Failure&) {
            if (!guarded) throw;
        }
        check_list_tests(*expr, scope_);
        return result;
    }

    const ResourceShape* measured_shape(const ExprNode& node) {
        const ExprNode* resource = measured_resource(node);
        if (resource == nullptr) return nullptr;
        const bool counts_elements =
            node.name != "sizeof" && (node.operands[0].get() == resource || is_slice(node.operands[0]));
        return counts_elements ? scope_.fixed_extents(resource->slot, resource->span)
                               : scope_.fixed_shape(resource->slot, resource->span);
    }

    Scope& scope_;
    /// By slot: its name, and what that stands for.
    std::vector<std::pair<std::string, Expr>> indices_;
};

}  // namespace

Expr bind_expr(const Expr& expr, Scope& scope, const std::vector<Name>& indices) {
    return Binder(scope, indices).bind(expr, false);
}

Expr bind_guarded(const Expr& expr, Scope& scope, const std::vector<Name>& indices) {
    return Binder(scope, indices).bind(expr, true);
}

}  // namespace clpipe
