#include "pipeline/resolve/expressions.hpp"

namespace clpipe {
namespace {

class ExpressionLister {
public:
    explicit ExpressionLister(const ExprVisitor& visit) : visit_(visit) {}

    template <typename... Parts>
    void all(Parts&... parts) {
        ((*this)(parts), ...);
    }
    template <typename... Forms>
    void operator()(std::variant<Forms...>& form) {
        std::visit(*this, form);
    }
    template <typename Item>
    void operator()(std::vector<Item>& items) {
        for (Item& item : items) all(item);
    }

    void operator()(Expr& expr) {
        if (expr) visit_(expr, {});
    }
    void operator()(Template& text) { all(text.parts); }
    void operator()(Template::Part& part) { all(part.expr); }

    void operator()(DataSpec& data) { all(data.form); }
    void operator()(ValueData& data) { all(data.value); }
    void operator()(FormulaData& data) { visit_(data.body, data.indices); }
    void operator()(RepeatData& data) { all(data.pattern); }
    void operator()(RandomData& data) { all(data.first, data.second, data.seed); }
    void operator()(FieldsData& data) { all(data.fields); }
    void operator()(FieldData& field) { all(field.data); }
    void operator()(FileData& data) { all(data.path, data.offset, data.scale); }

    void operator()(OpaqueStep& /*step*/) {}
    void operator()(SwapStep& /*step*/) {}
    void operator()(RunStep& run) { all(run.bindings, run.size.items, run.local.items, run.offset.items); }
    void operator()(Binding& binding) { all(binding.expr); }
    void operator()(FillDecl& fill) { all(fill.target, fill.data); }
    void operator()(CopyDecl& copy) { all(copy.source, copy.target); }
    void operator()(SaveDecl& save) { all(save.source, save.path, save.append, save.scale); }
    void operator()(PrintDecl& print) { all(print.what); }
    void operator()(ExpectDecl& expect) { all(expect.source, expect.wanted, expect.tolerance); }
    void operator()(ToleranceDecl& limits) {
        all(limits.abs, limits.rel, limits.ulp, limits.psnr, limits.mismatches);
    }
    void operator()(AssertDecl& check) { all(check.condition); }
    void operator()(SetStep& set) { all(set.assignments); }
    void operator()(SetStep::Assignment& assignment) { all(assignment.value); }
    void operator()(ForStep& loop) { all(loop.over); }
    void operator()(ForDecl::Counted& range) { all(range.arguments); }
    void operator()(ForDecl::Listed& values) { all(values.list); }
    void operator()(ForDecl::Files& files) { all(files.pattern); }
    void operator()(DoStep& loop) { all(loop.while_test, loop.until_test, loop.max); }

private:
    const ExprVisitor& visit_;
};

}  // namespace

Expr bind_in_step(const Expr& expr, const Step& step, Scope& scope, const std::vector<Name>& indices) {
    return step.condition || step.parent ? bind_guarded(expr, scope, indices)
                                         : bind_expr(expr, scope, indices);
}

void for_each_expression(Action& action, const ExprVisitor& visit) {
    ExpressionLister(visit).all(action);
}

}  // namespace clpipe
