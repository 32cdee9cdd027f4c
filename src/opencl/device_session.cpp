#include "opencl/device_session.hpp"

#include <algorithm>

#include "opencl/memory/lender.hpp"
#include "opencl/memory/reducer.hpp"
#include "opencl/memory/transfers.hpp"
#include "opencl/program/compiler.hpp"
#include "opencl/queue/launcher.hpp"

namespace clpipe {
namespace {

/// Keeps the bindings' exceptions inside this folder. It also asks after a remote device each time, since
/// only that shows whether the events and the data are real.
template <typename Work>
void translating_errors(const Device& device, const Work& work) {
    try {
        work();
    } catch (const cl::Error& cause) {
        throw DriverError(cause.what(), cause.err());
    }
    if (device.handles().traits.is_remote && device.is_lost())
        throw DriverError("a command", CL_DEVICE_NOT_AVAILABLE);
}

std::vector<bool> for_each_step(std::vector<bool> flags, const Pipeline& pipeline) {
    flags.resize(pipeline.steps.size());
    return flags;
}

}  // namespace

struct DeviceSession::State {
    State(Device& live, const Pipeline& pipeline, const std::vector<cl::Kernel>& kernels,
          const BuildOptions& building, Progress& progress, const SessionOptions& options)
        : device(live),
          is_serial(options.serial || !live.handles().traits.is_thread_safe),
          timeline(options.timed ? std::make_unique<Timeline>() : nullptr),
          log(progress, options.is_watched ? pipeline.steps.size() : 0, live.index(),
              std::max<size_t>(pipeline.devices.size(), 1)),
          allocations(live.handles(), pipeline, options.margin_bytes, options.memory,
                      options.windows.empty() ? Windows::value_type() : options.windows[live.index()]),
          queues(live.handles(), log, timeline.get(), for_each_step(options.signals, pipeline), is_serial),
          launcher(kernels, allocations, queues),
          transfers(allocations, queues),
          lender(allocations, queues, transfers),
          reducer(allocations, queues, building) {}

    /// Runs the enqueues of one command. `moved` is the data that it moves, or null.
    template <typename Work>
    void submit(const Turn& turn, const View* moved, const Work& work) {
        translating_errors(device, [&] {
            queues.begin(turn.placement);
            if (timeline && turn.placement != nullptr) begin_timing(turn, moved);
            work();
            queues.end();
        });
        if (turn.placement != nullptr && !has_launched) latest_step = turn.placement->ticket.step;
    }

    void begin_timing(const Turn& turn, const View* moved) {
        const Ticket& ticket = turn.placement->ticket;
        TimedCommand command{ticket.step, ticket.serial, ticket.queue};
        if (moved != nullptr)
            command.bytes = moved->region.count() * allocations.resource(*moved).layout.type->size;
        command.position = turn.position;
        command.device = device.index();
        for (const Edge& edge : turn.placement->edges) command.follows.push_back(edge.from.serial);
        timeline->begin(std::move(command));
    }

    uint64_t offset_of(ResourceId buffer, Margin margin) const {
        if (margin == Margin::before) return 0;
        return allocations.lead_bytes(buffer) + allocations.held_bytes(buffer).size();
    }

    const Device& device;
    /// Of its latest launch, or with none of any command.
    std::optional<StepId> latest_step;
    bool has_launched = false;
    const bool is_serial;
    std::unique_ptr<Timeline> timeline;
    ProgressLog log;
    Allocations allocations;
    Queues queues;
    Launcher launcher;
    Transfers transfers;
    Lender lender;
    Reducer reducer;
};

DeviceSession::DeviceSession(Device& device, const Pipeline& pipeline, const BuiltPipeline& built,
                             Progress& progress, const SessionOptions& options) {
    Device::Handles& handles = device.handles();
    handles.context();
    state_ = calling_driver("preparing the run", {}, [&] {
        if (!built.handles)
            return std::make_unique<State>(device, pipeline, std::vector<cl::Kernel>(), BuildOptions(),
                                           progress, options);
        return std::make_unique<State>(device, pipeline, kernels_for_run(handles, pipeline, *built.handles),
                                       built.handles->options, progress, options);
    });
    if (built.specialization)
        calling_driver("preparing the run", {}, [&] { state_->launcher.use_variants(built); });
    if (built.handles) state_->launcher.add_part_kernels(built.handles->part_kernels);
}

DeviceSession::~DeviceSession() = default;

bool DeviceSession::is_serial() const {
    return state_->is_serial;
}

void DeviceSession::launch(const Turn& turn, const Command& command, const Launch& launch) {
    state_->submit(turn, nullptr, [&] { state_->launcher.launch(command, launch); });
    state_->latest_step = command.step->id;
    state_->has_launched = true;
}

void DeviceSession::fill(const Turn& turn, const View& target, const DataSource& source) {
    state_->submit(turn, &target, [&] { state_->transfers.fill(target, source); });
}

void DeviceSession::write(const Turn& turn, const View& target, const HostArray& data) {
    state_->submit(turn, &target, [&] { state_->transfers.write(target, data); });
}

void DeviceSession::copy(const Turn& turn, const View& source, const View& target) {
    state_->submit(turn, &source, [&] { state_->transfers.copy(source, target); });
}

void DeviceSession::lend(const Turn& turn, const std::vector<ViewUse>& uses, const Borrower& borrower) {
    state_->submit(turn, nullptr, [&] { state_->lender.lend(uses, borrower); });
}

void DeviceSession::wait(const Turn& turn) {
    state_->submit(turn, nullptr, [&] { state_->queues.wait(); });
}

HostArray DeviceSession::read(const Turn& turn, const View& source) {
    HostArray data;
    state_->submit(turn, &source, [&] { data = state_->transfers.read(source); });
    return data;
}

HostArray DeviceSession::borrow(const Turn& turn, const View& source) {
    HostArray data;
    state_->submit(turn, &source, [&] { data = state_->transfers.borrow(source); });
    return data;
}

std::function<HostArray()> DeviceSession::read_later(const Turn& turn, const View& source) {
    Download download;
    state_->submit(turn, &source, [&] { download = state_->transfers.read_later(source); });
    return [download, &device = state_->device] {
        HostArray data;
        translating_errors(device, [&] { data = download.take(); });
        return data;
    };
}

void DeviceSession::read_in_chunks(const Turn& turn, const View& source, const ChunkSink& sink) {
    state_->submit(turn, &source, [&] { state_->transfers.read_in_chunks(source, sink); });
}

bool DeviceSession::can_summarize(const View& source, Reduction wanted) const {
    return state_->reducer.suits(source, wanted);
}

std::optional<Summary> DeviceSession::summarize(const Turn& turn, const View& source, Reduction wanted) {
    std::optional<Summary> summary;
    state_->submit(turn, &source, [&] { summary = state_->reducer.summarize(source, wanted); });
    return summary;
}

uint64_t DeviceSession::margin_bytes() const {
    return state_->allocations.margin_bytes();
}

std::vector<Margin> DeviceSession::margins_of(ResourceId buffer) const {
    if (state_->allocations.lead_bytes(buffer) == 0) return {Margin::after};
    return {Margin::before, Margin::after};
}

void DeviceSession::write_margin(ResourceId buffer, Margin margin, std::span<const std::byte> bytes) {
    state_->submit({}, nullptr, [&] {
        state_->queues.enqueue_blocking([&](const QueueSlot& slot) {
            slot.queue.enqueueWriteBuffer(state_->allocations.buffer(buffer), CL_TRUE,
                                          state_->offset_of(buffer, margin), bytes.size(), bytes.data());
        });
    });
}

void DeviceSession::read_margin(ResourceId buffer, Margin margin, std::span<std::byte> bytes) {
    state_->submit({}, nullptr, [&] {
        state_->queues.enqueue_blocking([&](const QueueSlot& slot) {
            slot.queue.enqueueReadBuffer(state_->allocations.buffer(buffer), CL_TRUE,
                                         state_->offset_of(buffer, margin), bytes.size(), bytes.data());
        });
    });
}

uint64_t DeviceSession::address_of(ResourceId buffer) const {
    return state_->transfers.simulator().address_of(buffer);
}

void DeviceSession::drain() {
    translating_errors(state_->device, [&] {
        state_->queues.drain();
        state_->transfers.check_unmaps();
    });
}

void DeviceSession::finish(RunRecord& record) {
    drain();
    if (!state_->timeline) return;
    translating_errors(state_->device, [&] {
        std::ranges::move(state_->timeline->take(), std::back_inserter(record.commands));
    });
}

bool DeviceSession::allocate(ResourceId resource) {
    return state_->allocations.require(resource);
}

void DeviceSession::flush() {
    translating_errors(state_->device, [&] { state_->queues.flush(); });
}

bool DeviceSession::has_ended(const Ticket& ticket, bool waits) {
    bool ended = false;
    translating_errors(state_->device, [&] { ended = state_->queues.has_ended(ticket, waits); });
    return ended;
}

bool DeviceSession::is_lost() const {
    return state_->device.is_lost();
}

Diagnostic DeviceSession::blame(Diagnostic problem) const {
    constexpr size_t most_named = 8;
    const Pipeline& pipeline = state_->allocations.pipeline();
    const std::vector<Step>& steps = pipeline.steps;
    const Progress& progress = state_->log.progress();
    const Device& device = state_->device;
    const std::string& name =
        (pipeline.devices.empty() ? device.profile() : pipeline.devices[device.index()].profile).name;
    if (is_lost()) {
        const Step& step =
            steps.at(state_->latest_step.value_or(StepId(std::max(progress.current.load(), 1U) - 1)));
        Diagnostic lost = device.lost(name + " was lost at step '" + step.label + "'");
        lost.span = step.span;
        return lost;
    }
    if (const auto failure = state_->queues.first_failure()) {
        const Step& step = steps[failure->ticket.step];
        problem = driver_error(
            "step '" + step.label + "' failed on " + (pipeline.devices.empty() ? "the device" : name),
            failure->status, step.span);
    }
    std::vector<StepId> in_flight = steps_in_flight(progress, device.index());
    in_flight.resize(std::min(in_flight.size(), most_named));
    for (const StepId id : in_flight) {
        const Step& step = steps[id];
        if (step.span == problem.span || !std::holds_alternative<RunStep>(step.action)) continue;
        problem.note("step '" + step.label + "' was in flight, and may be the cause", step.span);
    }
    if (!problem.span && progress.current > 0) problem.span = steps[progress.current - 1].span;
    return problem;
}

}  // namespace clpipe
