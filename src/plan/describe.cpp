#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/words.hpp"
#include "check/rules.hpp"
#include "plan/plan.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

const std::string from_device = "(device data)";

/// The first line of what the file says there, cut short.
std::string as_written(const Span& span) {
    constexpr size_t most_bytes = 60;
    if (!span) return "";
    const std::string_view whole =
        trimmed(std::string_view(span.file->text()).substr(span.offset, span.length));
    size_t end = std::min({whole.find_first_of("\r\n"), whole.size(), most_bytes});
    while (end < whole.size() && end > 0 && (static_cast<unsigned char>(whole[end]) & 0xc0) == 0x80) --end;
    return std::string(whole.substr(0, end)) + (end < whole.size() ? " ..." : "");
}

/// By the memory's own name, since edges go by that too.
std::string memory_text(const View& view, const Pipeline& pipeline) {
    View unswapped = view;
    unswapped.slot = Slot(view.resource);
    return to_string(unswapped, pipeline) + (view.exact ? "" : "[" + from_device + "]");
}

std::string argument_text(const LaunchSite& site, size_t i) {
    const Argument& argument = site.launch.arguments[i];
    if (!argument.known) return from_device;
    switch (argument.kind) {
        case Binding::Kind::memory: return memory_text(argument.memory, site.pipeline);
        case Binding::Kind::sampler: return site.pipeline.samplers[argument.sampler].name.text;
        case Binding::Kind::value: return to_string(load(site.run.bindings[i].type, argument.value.data()));
        case Binding::Kind::null: return "nullptr";
        case Binding::Kind::local: break;
    }
    const Type& pointee = site.kernel.parameters[i].type;
    return fmt::format("local({})",
                       argument.local_bytes / (pointee ? std::max<uint64_t>(pointee->size, 1) : 1));
}

void add_nd_range(PlanNode& node, const Launch& launch) {
    const NDRange& range = launch.range;
    const auto sizes = [&](bool known, const Size3& size) {
        return known ? to_string(size, range.dimensions) : from_device;
    };
    add_detail(node.details, "global", sizes(launch.global_known, range.global));
    add_detail(node.details, "local",
               range.local ? sizes(launch.local_known, *range.local) : "(the driver chooses)");
    if (!std::get<RunStep>(node.step->action).offset.items.empty())
        add_detail(node.details, "offset", sizes(launch.global_known, range.offset));
}

void add_launch(PlanNode& node, const Launch& launch, const Pipeline& pipeline) {
    const LaunchSite site(pipeline, *node.step, launch);
    if (!node.first_launch) node.first_launch = launch;
    add_nd_range(node, launch);
    uint64_t constant_bytes = bytes_of(site.kernel.constant_data);
    node.arguments.resize(site.arity());
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        node.arguments[i].name = parameter.name;
        node.arguments[i].value.add(argument_text(site, i));
        if (site.memory(i) != nullptr && parameter.space == AddressSpace::constant)
            constant_bytes += bytes_of(*site.memory(i), pipeline);
    }
    node.constant_bytes = std::max(node.constant_bytes, constant_bytes);
    node.local_bytes =
        std::max(node.local_bytes, bytes_of(site.kernel.local_data) + site.local_argument_bytes());
}

std::string set_title(const SetStep& set, const Pipeline& pipeline) {
    std::vector<std::string> names;
    names.reserve(set.assignments.size());
    for (const SetStep::Assignment& assignment : set.assignments)
        names.push_back(pipeline.variables[assignment.variable]);
    return "set " + listing(names);
}

}  // namespace

PlanNode outline_of(const Step& step, const Pipeline& pipeline) {
    const auto name = [&](uint32_t slot) { return pipeline.resources[slot].name.text; };
    const auto named = [&](const Expr& selection) { return name(selected_resource(selection)->slot); };
    const auto node = [&](std::string_view kind, const std::string& title, bool is_loop = false) {
        return PlanNode{.step = &step,
                        .kind = kind,
                        .is_loop = is_loop,
                        .title = step.has_id ? step.label + ": " + title : title};
    };
    return std::visit(
        Overloaded{
            [&](const OpaqueStep&) { return node("unknown", "a step that needs what the profile lacks"); },
            [&](const RunStep& run) {
                return node("launch", "run " + pipeline.kernels[run.kernel].info->name);
            },
            [&](const FillDecl& fill) {
                return node("fill", (step.is_init ? "init " : "fill ") + named(fill.target));
            },
            [&](const CopyDecl& copy) { return node("copy", "copy " + named(copy.source)); },
            [&](const SaveDecl& save) { return node("save", "save " + named(save.source)); },
            [&](const PrintDecl& print) { return node("print", "print " + print.text); },
            [&](const ExpectDecl& expect) { return node("expect", "expect " + named(expect.source)); },
            [&](const AssertDecl& assertion) { return node("assert", "assert " + assertion.text); },
            [&](const SwapStep& swap) {
                return node("swap", fmt::format("swap {} and {}", name(swap.first), name(swap.second)));
            },
            [&](const SetStep& set) { return node("set", set_title(set, pipeline)); },
            [&](const ForStep& loop) {
                return node("loop", "for " + pipeline.variables[loop.variable], true);
            },
            [&](const DoStep& loop) {
                if (loop.while_test) return node("loop", "while " + as_written(loop.while_test->span), true);
                if (loop.until_test) return node("loop", "until " + as_written(loop.until_test->span), true);
                return node("group", "do");
            },
        },
        step.action);
}

void add_execution(PlanNode& node, const Command& command, const Pipeline& pipeline) {
    const auto add = [&](std::string_view name, const std::string& value) {
        add_detail(node.details, name, value.empty() ? from_device : value);
    };
    const auto add_view = [&](std::string_view name, const View& view) {
        add(name, memory_text(view, pipeline));
    };
    std::visit(Overloaded{
                   [](const NoWork&) {},
                   [&](const Launch& launch) { add_launch(node, launch, pipeline); },
                   [&](const Fill& fill) {
                       add_view("target", fill.target);
                       add("with", as_written(fill.data->span));
                   },
                   [&](const Copy& copy) {
                       add_view("source", copy.source);
                       add_view("target", copy.target);
                   },
                   [&](const Save& save) {
                       add_view("source", save.source);
                       add("to", save.file.path.string());
                   },
                   [&](const Print& print) {
                       if (print.source) add_view("source", *print.source);
                   },
                   [&](const Expect& expect) {
                       add_view("source", expect.source);
                       if (expect.equals != nullptr) return add("equals", as_written(expect.equals->span));
                       add("golden", expect.golden.path.string());
                   },
                   [&](const ReadBack& read) { add_view("source", read.source); },
               },
               command.work);
}

void add_detail(std::vector<PlanDetail>& details, std::string_view name, const std::string& value) {
    auto found = std::ranges::find(details, name, &PlanDetail::name);
    if (found == details.end()) found = details.insert(found, {std::string(name), {}});
    found->value.add(value);
}

}  // namespace clpipe
