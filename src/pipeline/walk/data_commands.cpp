// The steps that move or look at data: fill, copy, save, print, expect and assert.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/words.hpp"
#include "data/source.hpp"
#include "expr/evaluator.hpp"
#include "expr/lists.hpp"
#include "expr/operators.hpp"
#include "pipeline/walk/host_state.hpp"

namespace clpipe {
namespace {

void require_whole_elements(const View& view, const Pipeline& pipeline) {
    if (view.member) {
        fail(error("not-a-resource", view.span, "this step works on whole elements, not on a part of one")
                 .help("a `fill` step moves a part, as in {fill: a.mass, with: b.mass}"));
    }
    const std::optional<ImageInfo>& image = pipeline.resources[view.resource].image;
    if (!image || view.region.count() == 0) return;
    if (volume(pixel_box(*image, view.region).size) * image->format.values_per_pixel() == view.region.count())
        return;
    fail(
        error("image-region", view.span,
              fmt::format("{} is not a box of whole pixels", to_string(view, pipeline)))
            .note(fmt::format("as data the image is {}", to_string(pipeline.resources[view.resource].layout)))
            .help("give a range for each axis, and `:` for the channels"));
}

/// A vector's lanes may be copied to or from plain scalars, unless it has padding.
const TypeInfo& copied_unit(const TypeInfo& type) {
    return type.kind == TypeInfo::Kind::vector && type.count != 3 ? *type.element : type;
}

void require_matching_sides(const Copy& copy, const HostState& state) {
    const Pipeline& pipeline = state.pipeline;
    const ArrayLayout from = layout_of(copy.source, pipeline);
    const ArrayLayout to = layout_of(copy.target, pipeline);
    const auto sides = [&](const std::string& source, const std::string& target) {
        return fmt::format("'{}' is {}, but '{}' is {}", to_string(copy.source, pipeline), source,
                           to_string(copy.target, pipeline), target);
    };
    if (!same_type(copied_unit(*from.type), copied_unit(*to.type))) {
        fail_unless_allowed(
            error("copy-type", copy.target.span, sides(to_string(from), to_string(to)))
                .help("`copy` moves bytes as they are; `fill` the target `with` the source to convert the "
                      "values"),
            state.step->allow);
    }
    if (!copy.source.exact || !copy.target.exact) return;
    if (from.bytes() != to.bytes()) {
        fail(error("copy-size", copy.target.span,
                   sides(fmt::format("{} ({})", to_string(from), counted(from.bytes(), "byte")),
                         fmt::format("{} ({})", to_string(to), counted(to.bytes(), "byte"))))
                 .help("slice the larger side, as in b[0:4]"));
    }
    const std::optional<ImageInfo>& a = pipeline.resources[copy.source.resource].image;
    const std::optional<ImageInfo>& b = pipeline.resources[copy.target.resource].image;
    if (!a || !b || from.bytes() == 0) return;
    if (a->format != b->format) {
        fail(error("copy-type", copy.target.span, sides(to_string(a->format), to_string(b->format)))
                 .note("drivers report this as CL_IMAGE_FORMAT_MISMATCH (-9)")
                 .help("convert with a kernel, or copy through a buffer"));
    }
    const Size3 source_box = pixel_box(*a, copy.source.region).size;
    const Size3 target_box = pixel_box(*b, copy.target.region).size;
    if (source_box != target_box) {
        fail(error("copy-size", copy.target.span,
                   sides(to_string(source_box, 3) + " pixels", to_string(target_box, 3)))
                 .help("give both sides the same width, height and depth"));
    }
}

DataFile input_file(const Template& path, std::optional<FileFormat> format, HostState& state) {
    const Value text = render(path, state);
    return {text.known() ? input_path(std::get<Text>(text.data), state.step->folder()) : Path(), format,
            path.span};
}

HostData host_data(const DataSpec& spec, const View& view, bool rounds, HostState& state) {
    HostData data{spec.span, {}, std::holds_alternative<FileData>(spec.form)};
    walk_data(
        spec, [](const Expr&, const std::vector<Name>&) {},
        [&](const FileData& file) { data.files.push_back(input_file(file.path, file.format, state)); });
    data.source = state.visitor.open({*state.step, view, &spec, data.files, rounds}, state);
    return data;
}

HostData host_data(const Template& golden, const View& view, bool rounds, HostState& state) {
    HostData data{golden.span, {input_file(golden, std::nullopt, state)}, true};
    data.source = state.visitor.open({*state.step, view, nullptr, data.files, rounds}, state);
    return data;
}

/// A fill from another buffer of the same layout need not pass through the host.
std::optional<View> device_source(const FillDecl& fill, const View& target, HostState& state) {
    const auto* data = std::get_if<ValueData>(&fill.data.form);
    if (data == nullptr || data->value->kind != ExprNode::Kind::resource || target.member)
        return std::nullopt;
    View source = state.view(data->value);
    const Resource& from = state.pipeline.resources[source.resource];
    const Resource& to = state.pipeline.resources[target.resource];
    const bool alike =
        same_type(*from.layout.type, *to.layout.type) && source.region.shape == target.region.shape;
    if (!alike || &from == &to || from.image || to.image) return std::nullopt;
    return source;
}

/// Nothing when the expression is absent or unknown.
std::optional<Value> known_value(const Expr& expr, Frame& frame) {
    const Value value = expr ? evaluate(expr, frame) : Value{};
    return value.known() ? std::optional(value) : std::nullopt;
}

std::optional<Value> margin(const Expr& expr, std::string_view key, Frame& frame) {
    std::optional<Value> value = known_value(expr, frame);
    const double number = value ? to_real(*value, expr->span) : 0;
    if (number >= 0 && std::isfinite(number)) return value;
    fail(error("invalid-value", expr->span, fmt::format("`{}` cannot be {}", key, to_string(*value)))
             .help("give a finite number that is 0 or more"));
}

Tolerance evaluate_tolerance(const ToleranceDecl& limits, Frame& frame) {
    Tolerance tolerance;
    if (const auto value = margin(limits.abs, "abs", frame)) tolerance.abs = to_real(*value, {});
    if (const auto value = margin(limits.rel, "rel", frame)) tolerance.rel = to_real(*value, {});
    if (const auto value = margin(limits.psnr, "psnr", frame)) tolerance.psnr = to_real(*value, {});
    if (const auto value = margin(limits.ulp, "ulp", frame))
        tolerance.ulp = to_integer(*value, limits.ulp->span);
    if (const auto value = margin(limits.mismatches, "mismatches", frame)) {
        tolerance.mismatches = to_integer(*value, limits.mismatches->span);
    }
    return tolerance;
}

Path output_path(const Template& text, Frame& frame) {
    const Value value = render(text, frame);
    if (!value.known()) return {};
    Path path = Path(to_string(value)).lexically_normal();
    if (path.is_absolute() || (!path.empty() && *path.begin() == "..")) {
        fail(error("save-path", text.span, fmt::format("'{}' is outside the output folder", to_string(value)))
                 .help("give a relative path without '..', and pick the folder with --out"));
    }
    if (!path.has_filename() || path == ".") {
        fail(error("save-path", text.span, fmt::format("'{}' names no file", to_string(value)))
                 .help("end the path with a name such as result.npy"));
    }
    return path;
}

/// Adds the two sides of each comparison that makes `condition` false.
void explain_falsehood(const Expr& condition, Frame& frame, Diagnostic& failure) {
    if (condition->kind != ExprNode::Kind::binary) return;
    const Expr& left = condition->operands[0];
    const Expr& right = condition->operands[1];
    if (condition->op == Operator::logical_and) {
        const Value first = evaluate(left, frame);
        explain_falsehood(first.known() && !to_boolean(first, left->span) ? left : right, frame, failure);
    } else if (is_comparison(condition->op)) {
        const auto side = [&](const Expr& expr) {
            return to_string(Evaluator(frame, {}, true).value_of(expr));
        };
        failure.note(fmt::format("the left side is {} and the right side is {}", side(left), side(right)),
                     condition->span == failure.span ? Span{} : condition->span);
    }
}

}  // namespace

Command command_for(const FillDecl& fill, HostState& state) {
    View target = state.view(fill.target);
    if (!target.member) require_whole_elements(target, state.pipeline);
    if (target.region.count() == 0) return {};
    if (auto source = device_source(fill, target, state))
        return state.transfer({.work = Copy{*source, target}});
    HostData data = host_data(fill.data, target, false, state);
    return state.transfer({.work = Fill{std::move(target), std::move(data)}});
}

Command command_for(const CopyDecl& copy, HostState& state) {
    Copy sides{state.view(copy.source), state.view(copy.target)};
    require_whole_elements(sides.source, state.pipeline);
    require_whole_elements(sides.target, state.pipeline);
    require_matching_sides(sides, state);
    if (sides.source.region.count() == 0 || sides.target.region.count() == 0) return {};
    return state.transfer({.work = std::move(sides)});
}

Command command_for(const SaveDecl& save, HostState& state) {
    state.may_have_saved = true;
    Save work{state.view(save.source), {output_path(save.path, state), save.format, save.path.span}};
    work.file.format = format_for_saving(work.file);
    if (const auto append = known_value(save.append, state))
        work.append = to_boolean(*append, save.append->span);
    if (const auto scale = known_value(save.scale, state))
        work.file.scale = to_real(*scale, save.scale->span);
    if (!save.header.parts.empty()) {
        const Value header = render(save.header, state);
        work.file.header = header.known() ? std::get<Text>(header.data).text : "";
    }
    return state.transfer({.work = std::move(work)});
}

Command command_for(const PrintDecl& print, HostState& state) {
    if (const auto* text = std::get_if<Template>(&print.what))
        return {.work = Print{{}, to_string(render(*text, state))}};
    const Expr& expr = std::get<Expr>(print.what);
    if (selected_resource(expr) != nullptr) {
        const View source = state.view(expr);
        if (!source.exact || !source.region.shape.empty())
            return state.transfer({.work = Print{source, print.text}});
    }
    const Value value = evaluate(expr, state);
    const bool is_message = print.text.starts_with('"') || print.text.starts_with('\'');
    return {.work = Print{{}, is_message ? to_string(value) : print.text + " = " + to_string(value)}};
}

Command command_for(const ExpectDecl& expect, HostState& state) {
    Expect work{state.view(expect.source),
                {},
                std::holds_alternative<Template>(expect.wanted),
                evaluate_tolerance(expect.tolerance, state)};
    const auto open = [&](const auto& wanted) {
        return host_data(wanted, work.source, work.tolerance.allows_rounding(), state);
    };
    work.wanted = std::visit(open, expect.wanted);
    return state.transfer({.work = std::move(work)});
}

void check_assertion(const AssertDecl& assertion, HostState& state) {
    const Value truth = evaluate_condition(assertion.condition, state);
    if (!truth.known() || (!is_nan(truth) && to_boolean(truth, assertion.condition->span))) return;
    Diagnostic failure = error("assertion", assertion.condition->span,
                               fmt::format("`{}` is {}", assertion.text, is_nan(truth) ? "nan" : "false"));
    if (!is_nan(truth)) explain_falsehood(assertion.condition, state, failure);
    fail(failure.exits(ExitStatus::wrong_result));
}

}  // namespace clpipe
