#include "pipeline/resolve/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "data/source.hpp"
#include "expr/evaluate.hpp"
#include "pipeline/resolve/steps.hpp"

namespace clpipe {
namespace {

// A few short files that each call the next twice would otherwise expand without end.
constexpr uint64_t most_calls = 10'000;
constexpr uint64_t most_called_bytes = uint64_t{20} << 20;
constexpr size_t deepest_call = 32;

void require_no_cycle(const Path& path, const Span& span, const Calls& calls) {
    const Path identity = path_identity(path);
    const auto first = std::ranges::find(calls.chain, identity, path_identity);
    if (first == calls.chain.end()) return;
    std::string cycle;
    for (auto each = first; each != calls.chain.end(); ++each) cycle += each->filename().string() + " -> ";
    fail(error("call-cycle", span, fmt::format("{0} calls itself: {1}{0}", first->filename().string(), cycle))
             .help("calls are expanded before the run, so repeat the work with a loop"));
}

void count_call(const Document& called, const Span& span, Calls& calls) {
    const auto refuse = [&](const std::string& what) {
        calls.is_past_limit = true;
        fail(error("call-limit", span,
                   "with its calls expanded, the pipeline has more than the limit of " + what)
                 .help("put repeated calls in a loop, where they count once"));
    };
    if (calls.chain.size() > deepest_call) refuse(fmt::format("{} levels of calls", deepest_call));
    if (++calls.count > most_calls) refuse(fmt::format("{} calls", most_calls));
    calls.bytes += called.source->text().size();
    if (calls.bytes > most_called_bytes) refuse(fmt::format("{} bytes of called files", most_called_bytes));
}

const Calls::File& called_file(const Template& text, Resolver& caller) {
    Calls& calls = caller.calls;
    const Path path = input_path(caller.constant_text(text), caller.document.path.parent_path());
    require_no_cycle(path, text.span, calls);
    const auto [entry, is_new] =
        calls.files.try_emplace(path_identity(path.parent_path() / ".") / path.filename());
    Calls::File& file = entry->second;
    if (is_new) file.document = load_document(path, file.diagnostics);
    return file;
}

/// Stands for any point of a walk: every variable is `guess`, and so is the first byte of device data.
class Guess final : public Frame {
public:
    Guess(uint8_t guess, Resolver& resolver)
        : guess_(guess), value_(Value::integer(guess)), resolver_(resolver) {}

    const Value& variable(const ExprNode& /*node*/) override { return value_; }
    const ResourceShape& shape(uint32_t slot) override {
        if (const ResourceShape* fixed = resolver_.fixed_shape(slot, {})) return *fixed;
        // Swaps decide its length, so that is a guess as well.
        const ResourceShape ample{{resolver_.resource(slot, {}).layout.type, {(uint64_t{1} << 40) + guess_}},
                                  {}};
        return reshaped_.try_emplace(slot, ample).first->second;
    }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& /*span*/) override {
        if (region.count() != 1) return std::nullopt;
        const HostArray element = HostArray::allocate({shape(slot).layout.type, region.shape});
        *element.data() = static_cast<std::byte>(guess_);
        return element;
    }
    std::optional<HostArray> read_some(uint32_t /*slot*/, const Span& /*span*/) override {
        return std::nullopt;
    }

private:
    uint8_t guess_;
    Value value_;
    Resolver& resolver_;
    std::map<uint32_t, ResourceShape> reshaped_;
};

/// A slice of the same shape that starts at 0 wherever `slice` moves, so that no guess puts it out of bounds.
Expr at_origin(const Expr& slice) {
    if (slice->kind != ExprNode::Kind::subscript) return slice;
    const auto moves = [](const Expr& bound) { return bound && bound->kind != ExprNode::Kind::constant; };
    const Expr zero = constant_expr(Value::integer(0), slice->span);
    std::vector<Expr> operands{at_origin(slice->operands[0])};
    for (const Expr& index : std::span(slice->operands).subspan(1)) {
        if (index->kind != ExprNode::Kind::range) {
            operands.push_back(moves(index) ? zero : index);
        } else if (moves(index->operands[0]) && index->operands[1]) {
            const Expr length = make_expr({.kind = ExprNode::Kind::binary,
                                           .op = Operator::subtract,
                                           .span = index->span,
                                           .operands = {index->operands[1], index->operands[0]}});
            operands.push_back(make_expr(ExprNode::Kind::range, index->span, {zero, length}));
        } else {
            operands.push_back(index);
        }
    }
    return make_expr(ExprNode::Kind::subscript, slice->span, std::move(operands));
}

/// The callee is resolved once, so a slice may move but not change its shape. Two guesses tell that well
/// enough, since the walk checks each call again.
Selection steady_selection(const Expr& slice, Resolver& caller) {
    Guess zero(0, caller);
    Guess one(1, caller);
    Dependencies needs;
    for (const Expr* at = &slice; (*at)->kind != ExprNode::Kind::resource; at = (*at)->operands.data()) {
        for (const Expr& index : std::span((*at)->operands).subspan(1)) collect_dependencies(index, needs);
    }
    std::optional<Selection> first;
    std::optional<Selection> second;
    if (needs.empty() && caller.fixed_shape(selected_resource(slice)->slot, {}) != nullptr) {
        first = select(slice, zero);
        // Only a property that the profile lacks is unknown here.
        if (!first) throw AlreadyReported();
        return *first;
    }
    Diagnostics().attempt([&] {
        first = select(at_origin(slice), zero);
        second = select(at_origin(slice), one);
    });
    if (first && second && first->region.shape == second->region.shape) return *first;
    fail(error("binding-mismatch", slice->span, "this slice has no fixed shape that fits its buffer")
             .help("a slice may move from call to call, as b[k:k + 64] does, but its length must follow from "
                   "params and lets"));
}

ResourceShape passed_shape(const Expr& expr, Resolver& caller) {
    const ExprNode& name = *selected_resource(expr);
    const Resource& resource = caller.resource(name.slot, expr->span);
    const auto refuse = [&](const std::string& problem, const char* help) {
        fail(error("binding-mismatch", expr->span, problem).help(help));
    };
    if (expr.get() == &name) {
        if (caller.fixed_shape(name.slot, name.span) != nullptr) return resource;
        refuse(fmt::format("swaps change the shape of '{}', but a call needs a fixed one", name.name),
               "pass a slice with a fixed length, such as b[0:n]");
    }
    if (resource.image)
        refuse("this is a part of an image", "pass the whole image, or `copy` the part to another");
    const Selection part = steady_selection(expr, caller);
    if (part.member || !part.region.is_contiguous())
        refuse("this slice has gaps",
               "take whole rows of whole elements, or `copy` it to a buffer of its own");
    if (part.region.count() == 0) refuse("this slice is empty", "skip the call with `if`");
    if (part.region.shape.empty()) refuse("this is a single value", "b[i:i + 1] is a slice of one element");
    return {{resource.layout.type, part.region.shape}, {}};
}

/// A param that holds text takes words and paths as they are written, as it does from `--set`.
bool is_plain_text(const CallArgument& argument, const Document& callee, const Resolver& caller) {
    const auto param = std::ranges::find_if(
        callee.params, [&](const Param& each) { return each.name.text == argument.name.text; });
    if (!argument.text || param == callee.params.end() || !std::holds_alternative<Text>(param->value.data))
        return false;
    const Expr* expr = std::get_if<Expr>(&argument.value);
    if (expr == nullptr) return true;
    const ExprNode& node = **expr;
    if (node.kind == ExprNode::Kind::name) {
        return caller.symbol(node.name) == nullptr ||
               caller.index_of(node.name, Resolver::Symbol::Kind::resource);
    }
    return node.kind != ExprNode::Kind::call && !std::holds_alternative<Text>(node.value.data) &&
           (node.kind != ExprNode::Kind::binary || node.op != Operator::add);
}

Passed pass_text(const CallArgument& argument, Resolver& caller) {
    const Template text = bind_template(*argument.text, caller);
    Dependencies needs;
    for (const Template::Part& part : text.parts) collect_dependencies(part.expr, needs);
    Passed passed{{argument.name, argument.span, Changing{}}, text};
    if (needs.empty()) passed.bound.to = Value{caller.constant_text(text), {}};
    return passed;
}

Passed pass(const CallArgument& argument, const Document& callee, const Step& step, Resolver& caller) {
    if (is_plain_text(argument, callee, caller)) return pass_text(argument, caller);
    if (const auto* problem = std::get_if<Diagnostic>(&argument.value)) fail(*problem);
    const Expr& written = std::get<Expr>(argument.value);
    const auto sampler = written->kind == ExprNode::Kind::name
                             ? caller.index_of(written->name, Resolver::Symbol::Kind::sampler)
                             : std::nullopt;
    if (sampler) return {{argument.name, argument.span, SamplerDecl(caller.pipeline.samplers[*sampler])}, {}};

    const Expr expr = bind_in_step(written, step, caller);
    Passed passed{{argument.name, argument.span, Changing{}}, expr};
    const bool wants_data = std::ranges::any_of(
        callee.resources, [&](const ResourceDecl& each) { return each.name.text == argument.name.text; });
    if (expr->kind == ExprNode::Kind::resource || is_slice(expr) ||
        (wants_data && selected_resource(expr) != nullptr)) {
        passed.bound.to = BoundData{
            .label = "'" + (argument.text ? argument.text->parts.front().literal : expr->name) + "'",
            .shape = passed_shape(expr, caller)};
    } else if (expr->kind == ExprNode::Kind::constant) {
        passed.bound.to = expr->value;
    }
    return passed;
}

/// Adds each mistake to `problems`, and then gives up.
std::vector<Passed> pass_all(const CallDecl& call, const Document& callee, Resolver& caller,
                             Diagnostics& problems) {
    const Step& step = caller.pipeline.steps.back();
    std::vector<Passed> arguments;
    for (const CallArgument& each : call.arguments)
        problems.attempt([&] { arguments.push_back(pass(each, callee, step, caller)); });
    if (arguments.size() < call.arguments.size()) throw AlreadyReported();
    return arguments;
}

/// Names the call in what was found inside it.
void report_inside(Diagnostics found, const AllowList& allow, const Step& call, Diagnostics& diagnostics) {
    found.revise([&](Diagnostic& each) {
        if (!each.span) each.span = call.span;
        each = in_calls(std::move(each), {call.span});
        // The parser warns before the file's `allow` is known.
        return each.severity == Severity::error || !allow.covers(each.code);
    });
    diagnostics.merge(found);
}

/// The step's id or the file's name, numbered from its second use on.
std::string scope_of(const Step& step, const Document& callee, Resolver& caller) {
    const std::string name = step.has_id ? step.label : callee.path.stem().string();
    const uint32_t uses = ++caller.call_names[name];
    return uses == 1 ? name : fmt::format("{}#{}", name, uses);
}

void expand(const CallDecl& call, Resolver& caller) {
    const Step& step = caller.pipeline.steps.back();
    if (caller.calls.is_past_limit) return;
    const Calls::File& file = called_file(call.path, caller);
    Diagnostics found = file.diagnostics;
    if (!file.document) return report_inside(found, step.allow, step, caller.diagnostics);
    const Document& document = *file.document;
    count_call(document, step.span, caller.calls);
    const std::vector<Passed> arguments = pass_all(call, document, caller, caller.diagnostics);
    ResolveOptions options{.offline = caller.is_offline()};
    for (const Code& code : step.allow.codes) options.allow.emplace_back(code.name());
    for (const Passed& each : arguments) options.bound.push_back(each.bound);

    Resolver callee(document, caller.device(), options, found, caller.calls, step.devices);
    resolve_document(options, callee);
    if (!caller.unmet) caller.unmet = callee.unmet;
    report_inside(found, callee.pipeline.allow, step, caller.diagnostics);
    if (!found.has_errors() && !callee.unmet && !caller.calls.is_past_limit)
        inline_call(callee, arguments, scope_of(step, document, caller), caller.pipeline);
}

}  // namespace

void resolve_call(const CallDecl& declaration, bool switched_off, Resolver& caller) {
    if (!switched_off) {
        caller.diagnostics.attempt([&] { expand(declaration, caller); });
        return;
    }
    // It may be meant for other data or another device, so its file is not resolved.
    Diagnostics problems;
    problems.attempt([&] {
        const Calls::File& file = called_file(declaration.path, caller);
        if (file.document) pass_all(declaration, *file.document, caller, problems);
    });
    for (const Diagnostic& problem : problems.all()) {
        if (problem.code == "unknown-name" || problem.code == "call-cycle") caller.diagnostics.add(problem);
    }
}

}  // namespace clpipe
