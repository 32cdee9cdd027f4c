#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/overloaded.hpp"
#include "base/words.hpp"
#include "check/dry_walk.hpp"
#include "plan/transfers.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

const std::string from_device = "(device data)";

void add_detail(std::vector<PlanDetail>& details, std::string_view name, const std::string& value) {
    auto found = std::ranges::find(details, name, &PlanDetail::name);
    if (found == details.end()) found = details.insert(found, {std::string(name), {}});
    found->value.add(value);
}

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
    if (!launch.on_host) add_nd_range(node, launch);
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

/// The kind and the title of the node for `step`.
PlanNode outline_of(const Step& step, const Pipeline& pipeline) {
    const auto name = [&](uint32_t slot) { return pipeline.name_of(Slot(slot)); };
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
                const KernelInfo& kernel = *pipeline.kernels[run.kernel].info;
                return kernel.host ? node("host", "run " + kernel.name + " on the host")
                                   : node("launch", "run " + kernel.name);
            },
            [&](const FillDecl& fill) {
                return node("fill", (step.is_init ? "init " : "fill ") + named(fill.target));
            },
            [&](const CopyDecl& copy) { return node("copy", "copy " + named(copy.source)); },
            [&](const SaveDecl& save) { return node("save", "save " + named(save.source)); },
            [&](const PrintDecl& print) { return node("print", "print " + print.text); },
            [&](const ExpectDecl& expect) { return node("expect", "expect " + named(expect.source)); },
            [&](const AssertDecl& assertion) { return node("assert", "assert " + assertion.text); },
            [&](const BreakDecl& leave) { return node("break", "break if " + as_written(leave.test->span)); },
            [&](const SwapStep& swap) {
                return node("swap", fmt::format("swap {} and {}", name(swap.first), name(swap.second)));
            },
            [&](const SetStep& set) {
                std::vector<std::string> names;
                for (const uint32_t variable : step.variables_set())
                    names.push_back(pipeline.variables[variable]);
                return node("set", (set.is_swap ? "swap " : "set ") + listing(names));
            },
            [&](const ForStep& loop) {
                return node("loop", "for " + pipeline.variables[loop.variable], true);
            },
            [&](const CallStep& call) { return node("call", "call " + call.file.string()); },
            [&](const DoStep& loop) {
                if (loop.while_test) return node("loop", "while " + as_written(loop.while_test->span), true);
                if (loop.until_test) return node("loop", "until " + as_written(loop.until_test->span), true);
                if (step.is_else) return node("group", "else");
                const Step& last = loop.body.empty() ? step : pipeline.steps[loop.body.back()];
                return node("group", last.is_else ? "if " + as_written(last.condition->span) : "do");
            },
        },
        step.action);
}

/// Folds the values of one more execution into `node`.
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
                       add("with", as_written(fill.data.span));
                   },
                   [&](const Copy& copy) {
                       add_view("source", copy.source);
                       add_view("target", copy.target);
                   },
                   [&](const Save& save) {
                       add_view("source", save.source);
                       add("to", save.file.path.string());
                       if (save.file.header)
                           add("header", as_written(std::get<SaveDecl>(command.step->action).header.span));
                   },
                   [&](const Print& print) {
                       if (print.source) add_view("source", *print.source);
                   },
                   [&](const Expect& expect) {
                       add_view("source", expect.source);
                       if (expect.is_golden) return add("golden", expect.golden().path.string());
                       add("equals", as_written(expect.wanted.span));
                   },
                   [&](const ReadBack& read) { add_view("source", read.source); },
               },
               command.work);
}

/// Folds the commands of each step into one node.
/// Until `finish`, edges and wait lists hold indices into `nodes_`, whose first ones are the steps.
class Planner : public DryWalk {
public:
    Planner(RuleContext& context, const Windows& windows)
        : DryWalk(context, {.explain = true}),
          reads_(pipeline_.steps.size()),
          transfers_(pipeline_.steps.size()),
          windows_(windows) {
        if (router_) router_.emplace(pipeline_, windows);
        for (const Step& step : pipeline_.steps) nodes_.push_back(outline_of(step, pipeline_));
    }

    void placed(const Command& command, const Placement& placement) override {
        const auto* read = std::get_if<ReadBack>(&command.work);
        if (read != nullptr) return fold(node_of_read(*command.step, read->source.slot), command, placement);
        if (placement.ticket.serial != 0) fold(command.step->id, command, placement);
    }

    void routed(const Command& command, const Route& route) override {
        const auto* read = std::get_if<ReadBack>(&command.work);
        const uint32_t index =
            read != nullptr ? node_of_read(*command.step, read->source.slot) : command.step->id;
        if (!command.views().empty() || !route.tasks.empty())
            add_detail(nodes_[index].details, "device", placement_text(command, route, pipeline_));
        for (const Delivery& delivery : deliveries_in(route, pipeline_)) fold_delivery(command, delivery);
    }

    void uncertain(const Step& step, WalkState& /*state*/) override {
        for (const Step& each : pipeline_.subtree(step)) nodes_[each.id].certain = false;
    }

    void opaque(const Step& step, WalkState& state) override { uncertain(step, state); }

    bool begin_pass(WalkState& state) override {
        if (!context_.budget.admits_pass(state)) return false;
        const LoopPass& pass = state.loops().back();
        PlanNode& loop = nodes_[pass.loop->id];
        ++loop.count;
        pass_starts_[pass.loop->id] = placed_.size() + 1;
        const auto* counted = std::get_if<ForStep>(&pass.loop->action);
        if (counted != nullptr && pass.value.known())
            add_detail(loop.details, pipeline_.variables[counted->variable], to_string(pass.value));
        return true;
    }

    bool finished(const Step& step, WalkState& /*state*/) override {
        PlanNode& node = nodes_[step.id];
        // Enqueues and passes are counted where they happen.
        if (!node.is_loop && !std::holds_alternative<RunStep>(step.action) && node.queues.empty())
            ++node.count;
        return true;
    }

    std::vector<PlanNode> finish() {
        number(pipeline_.body);
        for (PlanNode& node : nodes_) {
            for (PlanEdge& edge : node.edges) edge.from = nodes_[edge.from].number;
            std::ranges::stable_sort(node.edges, {}, &PlanEdge::from);
            std::set<uint32_t> numbers;
            for (const uint32_t awaited : node.waits) numbers.insert(nodes_[awaited].number);
            node.waits = numbers;
            if (!router_) continue;
            node.waits.clear();
            node.queues.clear();
        }
        return gather(pipeline_.body);
    }

    std::vector<std::map<ResourceId, Range>> held() const {
        std::vector<std::map<ResourceId, Range>> all(windows_);
        for (size_t device = 0; device < all.size(); ++device) {
            for (const auto& [id, reach] : router_->reach()[device])
                all[device].try_emplace(id, Range{0, pipeline_.resources[id].layout.bytes()});
        }
        return all;
    }

private:
    void fold_delivery(const Command& command, const Delivery& delivery) {
        std::vector<uint32_t>& known = transfers_[command.step->id];
        auto index =
            std::ranges::find(known, delivery.title, [&](uint32_t each) { return nodes_[each].title; });
        if (index == known.end()) {
            index = known.insert(index, nodes_.size());
            nodes_.push_back({.step = command.step,
                              .kind = "transfer",
                              .title = delivery.title,
                              .transfer = PlanTransfer{delivery.transfer.from, delivery.transfer.to}});
            nodes_[command.step->id].edges.push_back(
                {*index, Reason::read_after_write, false, {delivery.resource}, delivery.reason});
        }
        PlanNode& node = nodes_[*index];
        ++node.count;
        node.certain = node.certain && command.certain;
        node.transfer->bytes += delivery.transfer.bytes;
        add_detail(node.details, "data", delivery.data);
        add_detail(node.details, "bytes", std::to_string(delivery.transfer.bytes));
        add_detail(node.details, "reason", delivery.reason);
    }

    uint32_t node_of_read(const Step& step, Slot slot) {
        const auto [place, is_new] = reads_[step.id].emplace(slot, nodes_.size());
        if (is_new)
            nodes_.push_back(
                {.step = &step, .kind = "read", .title = "read " + pipeline_.resources[slot].name.text});
        return place->second;
    }

    void fold(uint32_t index, const Command& command, const Placement& placement) {
        placed_.push_back(index);
        PlanNode& node = nodes_[index];
        ++node.count;
        node.certain = node.certain && command.certain;
        if (!command.repeated) add_execution(node, command, pipeline_);
        node.queues.insert(placement.ticket.queue);
        for (const Ticket& awaited : placement.waits) node.waits.insert(placed_[awaited.serial - 1]);
        for (const Edge& edge : placement.edges) fold_edge(node, edge);
    }

    void fold_edge(PlanNode& node, const Edge& edge) {
        const uint32_t from = placed_[edge.from.serial - 1];
        const bool earlier_pass = is_from_earlier_pass(*node.step, edge.from);
        const auto [place, is_new] =
            edges_.try_emplace({placed_.back(), from, edge.reason, earlier_pass}, node.edges.size());
        if (is_new) node.edges.push_back({from, edge.reason, earlier_pass, {}, describe(edge, pipeline_)});
        if (edge.has_resource()) node.edges[place->second].resources.insert(edge.resource);
    }

    bool is_from_earlier_pass(const Step& step, const Ticket& from) const {
        for (std::optional<StepId> at = step.id; at; at = pipeline_.steps[*at].parent) {
            const auto start = pass_starts_.find(*at);
            if (start != pass_starts_.end() && from.serial < start->second &&
                pipeline_.steps[*at].holds(from.step))
                return true;
        }
        return false;
    }

    /// An `until` reads after its body; every other step reads first.
    bool reads_last(StepId id) const {
        const auto* loop = std::get_if<DoStep>(&pipeline_.steps[id].action);
        return loop != nullptr && loop->until_test;
    }

    void number(const Block& block) {
        for (const StepId id : block) {
            const auto number_reads = [&] {
                for (const auto& [slot, read] : reads_[id]) nodes_[read].number = ++numbered_;
            };
            if (!reads_last(id)) number_reads();
            for (const uint32_t transfer : transfers_[id]) nodes_[transfer].number = ++numbered_;
            if (!nodes_[id].queues.empty()) nodes_[id].number = ++numbered_;
            if (const Block* body = pipeline_.steps[id].body()) number(*body);
            if (reads_last(id)) number_reads();
        }
    }

    std::vector<PlanNode> gather(const Block& block) {
        std::vector<PlanNode> gathered;
        for (const StepId id : block) {
            PlanNode& node = nodes_[id];
            if (const Block* body = node.step->body()) node.body = gather(*body);
            for (const auto& [slot, read] : reads_[id])
                (reads_last(id) ? node.body : gathered).push_back(std::move(nodes_[read]));
            for (const uint32_t transfer : transfers_[id]) gathered.push_back(std::move(nodes_[transfer]));
            gathered.push_back(std::move(node));
        }
        return gathered;
    }

    std::vector<PlanNode> nodes_;
    /// By step: from the slot that it reads back to that read's node.
    std::vector<std::map<uint32_t, uint32_t>> reads_;
    /// By step: the nodes of its transfers.
    std::vector<std::vector<uint32_t>> transfers_;
    const Windows& windows_;
    /// By serial, less one: the node.
    std::vector<uint32_t> placed_;
    /// By loop: the serial that its latest pass began with.
    std::map<StepId, uint64_t> pass_starts_;
    /// From a node, the node that it follows, the reason and `from_earlier_pass`, to an index into its edges.
    std::map<std::tuple<uint32_t, uint32_t, Reason, bool>, size_t> edges_;
    uint32_t numbered_ = 0;
};

}  // namespace

Plan make_plan(const Pipeline& pipeline, const DeviceProfile& device, const Windows& windows) {
    Diagnostics already_reported;
    RuleContext context(pipeline, device, already_reported);
    Planner planner(context, windows);
    walk(pipeline, planner);
    return {pipeline, device, planner.finish(), planner.held()};
}

}  // namespace clpipe
