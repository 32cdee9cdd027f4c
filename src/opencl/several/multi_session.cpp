// The session of a pipeline with several devices. It has each command routed (route/router.hpp), and gives
// the tasks to a `DeviceSession` for each device. Those have contexts of their own, even within one platform:
// in a shared one, a driver would move whole buffers by itself.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "data/source.hpp"
#include "opencl/several/relay.hpp"

namespace clpipe {
namespace {

using Enqueue = std::function<void(DeviceSession&, const Turn&)>;

std::shared_ptr<Parcel> parcel_of(const HostArray& data, bool is_uniform, bool is_lasting) {
    return std::make_shared<Parcel>(
        Parcel{.is_lasting = is_lasting, .take = [data] { return data; }, .is_uniform = is_uniform});
}

/// What `source` holds, from the parcels that a read has gathered.
HostArray assemble(const View& source, const Type& type, const std::vector<Holding>& pieces) {
    const HostArray all = HostArray::allocate({type, source.region.shape});
    std::byte* out = all.data();
    auto first = pieces.begin();
    for (const Range& elements : source.region.count() > 0 ? source.region.runs() : std::vector<Range>()) {
        const Range run{elements.begin * type->size, elements.end * type->size};
        while (first != pieces.end() && first->bytes.end <= run.begin) ++first;
        for (auto piece = first; piece != pieces.end() && piece->bytes.begin < run.end; ++piece) {
            const HostArray data = piece->holders.parcel->take();
            const uint64_t period = piece->holders.parcel->is_uniform ? data.layout.bytes() : saturated;
            const uint64_t end = std::min(run.end, piece->bytes.end);
            for (uint64_t at = std::max(run.begin, piece->bytes.begin); at < end;) {
                const uint64_t offset = (at - piece->holders.origin) % period;
                const uint64_t size = std::min(end - at, period - offset);
                std::memcpy(out + (at - run.begin), data.data() + offset, size);
                at += size;
            }
        }
        out += run.size();
    }
    return source.member ? extract(all, *source.member) : all;
}

class MultiSession final : public Session {
public:
    MultiSession(Device& first, const Pipeline& pipeline, const BuiltPipeline& built, Progress& progress,
                 SessionOptions options)
        : pipeline_(pipeline),
          options_(with_kept_memory_whole(std::move(options))),
          devices_(open_all(first, built, progress)),
          router_(pipeline, options_.windows),
          scheduler_(pipeline, is_serial() ? 1 : queues_each(devices_.size())) {
        for (ResourceId id; options_.memory != nullptr && id < pipeline.resources.size(); ++id) {
            if (!pipeline.resources[id].over) router_.start_on_first(id);
        }
    }

    bool is_serial() const override { return std::ranges::any_of(devices_, &DeviceSession::is_serial); }

    void launch(const Turn& turn, const Command& command, const Launch& launch) override {
        const Route route = router_.launch(*command.step, launch);
        submit(turn, route, [&](const DeviceTask& task) -> Enqueue {
            return [part = Command{command.step, launch_of_part(task, launch, pipeline_, options_.windows)}](
                       DeviceSession& device, const Turn& own) {
                device.launch(own, part, std::get<Launch>(part.work));
            };
        });
    }

    void fill(const Turn& turn, const View& target, const DataSource& source) override {
        const std::span<const std::byte> element = source.uniform_element();
        const bool is_uniform = !element.empty() && router_.takes_parcel(target);
        const ArrayLayout layout = layout_of(target, pipeline_);
        const HostArray data = HostArray::allocate(is_uniform ? ArrayLayout{layout.type, {1}} : layout);
        if (!is_uniform) {
            produce_all(source, data);
            return write(turn, target, data);
        }
        std::ranges::copy(element, data.data());
        // An observer's pattern must not cause transfers that the run would not make without it.
        submit(turn, router_.fill(step_of(turn), target, parcel_of(data, true, turn.placement == nullptr)));
    }

    void write(const Turn& turn, const View& target, const HostArray& data) override {
        if (router_.takes_parcel(target))
            return submit(turn, router_.fill(step_of(turn), target, parcel_of(data, false, false)));
        submit_command(turn, router_.in_place(step_of(turn), {{&target, true}}),
                       [=](DeviceSession& device, const Turn& own) { device.write(own, target, data); });
    }

    void copy(const Turn& turn, const View& source, const View& target) override {
        submit_command(turn, router_.copy(step_of(turn), source, target),
                       [=](DeviceSession& device, const Turn& own) { device.copy(own, source, target); });
    }

    void lend(const Turn& turn, const std::vector<ViewUse>& uses, const Borrower& borrower) override {
        perform(turn, router_.in_place(step_of(turn), uses),
                [&](DeviceSession& device, const Turn& own) { device.lend(own, uses, borrower); });
    }

    void wait(const Turn& turn) override {
        submit(turn, {});
        drain();
    }

    HostArray read(const Turn& turn, const View& source) override {
        return read_by(turn, source, &DeviceSession::read);
    }

    HostArray borrow(const Turn& turn, const View& source) override {
        return read_by(turn, source, &DeviceSession::borrow);
    }

    std::function<HostArray()> read_later(const Turn& turn, const View& source) override {
        const Route route = router_.read(source);
        std::function<HostArray()> take = [source, type = pipeline_.resources[source.resource].layout.type,
                                           pieces = route.gathered] {
            return assemble(source, type, pieces);
        };
        perform(turn, route,
                [&](DeviceSession& device, const Turn& own) { take = device.read_later(own, source); });
        return take;
    }

    void read_in_chunks(const Turn& turn, const View& source, const ChunkSink& sink) override {
        if (!router_.only_holder(source)) return sink({0, source.region.count()}, read(turn, source).data());
        perform(turn, router_.read(source),
                [&](DeviceSession& device, const Turn& own) { device.read_in_chunks(own, source, sink); });
    }

    bool can_summarize(const View& source, Reduction wanted) const override {
        const std::optional<uint32_t> device = router_.only_holder(source);
        return device && devices_[*device].can_summarize(source, wanted);
    }

    std::optional<Summary> summarize(const Turn& turn, const View& source, Reduction wanted) override {
        std::optional<Summary> summary;
        // Commands that were put off may have moved the data since `can_summarize`.
        if (!can_summarize(source, wanted)) return summary;
        perform(turn, router_.read(source), [&](DeviceSession& device, const Turn& own) {
            summary = device.summarize(own, source, wanted);
        });
        return summary;
    }

    uint64_t margin_bytes() const override { return options_.margin_bytes; }
    std::vector<Margin> margins_of(ResourceId buffer) const override {
        return devices_[0].margins_of(buffer);
    }

    void write_margin(ResourceId buffer, Margin margin, std::span<const std::byte> bytes) override {
        margins_[{buffer, margin}].assign(bytes.begin(), bytes.end());
        for (DeviceSession* device : allocated_[buffer]) device->write_margin(buffer, margin, bytes);
    }

    /// Gives the first that has changed.
    void read_margin(ResourceId buffer, Margin margin, std::span<std::byte> bytes) override {
        const std::vector<std::byte>& written = margins_.at({buffer, margin});
        std::ranges::copy(written, bytes.begin());
        for (DeviceSession* device : allocated_[buffer]) {
            if (std::ranges::equal(bytes, written)) device->read_margin(buffer, margin, bytes);
        }
    }

    uint64_t address_of(ResourceId buffer) const override { return devices_[0].address_of(buffer); }

    void drain() override {
        relaying([&] { relay_.empty(); });
        for (suspect_ = 0; suspect_ < devices_.size(); ++suspect_) devices_[suspect_].drain();
        suspect_ = 0;
    }

    void finish(RunRecord& record) override {
        for (ResourceId id; options_.memory != nullptr && id < pipeline_.resources.size(); ++id) {
            if (!pipeline_.resources[id].over) submit({}, router_.return_to_first(id));
        }
        drain();
        for (DeviceSession& device : devices_) device.finish(record);
        for (TimedCommand& command : record.commands) {
            if (auto words = transfers_.extract(command.serial))
                std::tie(command.transfer, command.reason) = std::move(words.mapped());
        }
        record.moved_bytes = moved_bytes_;
    }

    Diagnostic blame(Diagnostic problem) const override {
        const auto lost = std::ranges::find_if(devices_, &DeviceSession::is_lost);
        return (lost != devices_.end() ? *lost : devices_[suspect_])
            .blame(cause_.value_or(std::move(problem)));
    }

private:
    static SessionOptions with_kept_memory_whole(SessionOptions options) {
        if (options.memory != nullptr) options.windows.front().clear();
        // They are about the queues of a single device. Each queue finds out for itself.
        options.signals.clear();
        return options;
    }

    std::deque<DeviceSession> open_all(Device& first, const BuiltPipeline& built, Progress& progress) const {
        std::deque<DeviceSession> all;
        all.emplace_back(first, pipeline_, built, progress, options_);
        SessionOptions others = options_;
        others.memory = nullptr;
        for (const BuiltPipeline& own : built.others)
            all.emplace_back(*own.device, pipeline_, own, progress, others);
        return all;
    }

    const Step* step_of(const Turn& turn) const {
        return turn.placement != nullptr ? &pipeline_.steps[turn.placement->ticket.step] : nullptr;
    }

    /// The relay works for earlier steps too, so the walk's own step would be the wrong one to name.
    template <typename Work>
    void relaying(const Work& work) {
        try {
            work();
        } catch (const DriverError& failure) {
            const Step& step = pipeline_.steps[relay_.latest().ticket.step];
            suspect_ = relay_.latest().device;
            if (!cause_) {
                cause_ = failure.describe(
                    fmt::format("step '{}' on {}", step.label, pipeline_.devices[suspect_].profile.name));
                cause_->span = step.span;
            }
            relay_.drop();
            throw;
        }
    }

    void allocate_for(const DeviceTask& task) {
        DeviceSession& device = devices_[task.device];
        for (const Touch& touch : task.touches) {
            for (const ResourceId resource : {pipeline_.memory_of(touch.resource), touch.resource}) {
                if (!device.allocate(resource)) continue;
                allocated_[resource].push_back(&device);
                for (const Margin margin : {Margin::before, Margin::after}) {
                    const auto band = margins_.find({resource, margin});
                    if (band != margins_.end()) device.write_margin(resource, margin, band->second);
                }
            }
        }
    }

    Enqueue transfer(const DeviceTask& task) {
        if (task.kind == DeviceTask::Kind::copy)
            return
                [task](DeviceSession& device, const Turn& own) { device.copy(own, task.view, task.target); };
        if (task.kind == DeviceTask::Kind::fetch) {
            return [task](DeviceSession& device, const Turn& own) {
                task.parcel->take = device.read_later(own, task.view);
            };
        }
        if (task.parcel->from) moved_bytes_ += bytes_of(task.view, pipeline_);
        return [task, layout = layout_of(task.view, pipeline_)](DeviceSession& device, const Turn& own) {
            const HostArray data = task.parcel->take();
            if (task.parcel->is_uniform) return device.fill(own, task.view, *array_source(data));
            device.write(own, task.view, {layout, {data.storage, data.data() + task.offset}});
        };
    }

    std::string describe_transfer(const DeviceTask& task) const {
        const std::string data = to_string(task.view, pipeline_);
        if (task.kind == DeviceTask::Kind::fetch) return "fetch " + data;
        const std::optional<uint32_t>& from = task.parcel->from;
        return fmt::format("send {} from {}", data, from ? pipeline_.devices[*from].name : "the host");
    }

    /// `work` gives the enqueue of each task that is a command or a launch.
    void submit(const Turn& turn, const Route& route,
                const std::function<Enqueue(const DeviceTask&)>& work = {}) {
        if (turn.placement == nullptr) drain();
        std::vector<TaskPlacement> places;
        if (turn.placement != nullptr) places = scheduler_.place(*turn.placement, route.tasks);
        for (size_t i = 0; i < route.tasks.size(); ++i) {
            const DeviceTask& task = route.tasks[i];
            allocate_for(task);
            Enqueue enqueue = task.kind <= DeviceTask::Kind::launch ? work(task) : transfer(task);
            if (turn.placement == nullptr) {
                enqueue(devices_[suspect_ = task.device], {});
                continue;
            }
            if (options_.timed && task.parcel)
                transfers_[places[i].placement.ticket.serial] = {describe_transfer(task), task.reason};
            const uint64_t bytes = task.kind == DeviceTask::Kind::send ? bytes_of(task.view, pipeline_) : 0;
            relay_.add(
                {task.device, std::move(places[i]), std::string(turn.position), bytes, std::move(enqueue)});
        }
        relaying([&] { relay_.advance(); });
        if (options_.serial) drain();
    }

    void submit_command(const Turn& turn, const Route& route, const Enqueue& command) {
        submit(turn, route, [&](const DeviceTask& /*task*/) { return command; });
    }

    /// Returns once every task has been enqueued, so `command` may refer to the caller's variables.
    void perform(const Turn& turn, const Route& route, const Enqueue& command) {
        const auto follows_printf = [](const Edge& edge) { return edge.reason == Reason::output; };
        if (turn.placement != nullptr && std::ranges::any_of(turn.placement->edges, follows_printf)) drain();
        submit_command(turn, route, command);
        relaying([&] { relay_.empty(); });
    }

    HostArray read_by(const Turn& turn, const View& source,
                      HostArray (DeviceSession::*how)(const Turn&, const View&)) {
        const Route route = router_.read(source);
        HostArray data;
        perform(turn, route,
                [&](DeviceSession& device, const Turn& own) { data = (device.*how)(own, source); });
        return data.layout.type
                   ? data
                   : assemble(source, pipeline_.resources[source.resource].layout.type, route.gathered);
    }

    const Pipeline& pipeline_;
    const SessionOptions options_;
    std::deque<DeviceSession> devices_;
    Router router_;
    TaskScheduler scheduler_;
    Relay relay_{devices_};
    /// By resource: the devices that have room for it.
    std::map<ResourceId, std::vector<DeviceSession*>> allocated_;
    /// What each margin starts with, on any device.
    std::map<std::pair<ResourceId, Margin>, std::vector<std::byte>> margins_;
    /// By serial, in a timed run: `TimedCommand::transfer` and `reason`.
    std::map<uint64_t, std::pair<std::string, std::string>> transfers_;
    uint64_t moved_bytes_ = 0;
    /// The device that was called last, and what the relay knows of a failure.
    uint32_t suspect_ = 0;
    std::optional<Diagnostic> cause_;
};

}  // namespace

std::unique_ptr<Session> open_session(Device& device, const Pipeline& pipeline, const BuiltPipeline& built,
                                      Progress& progress, const SessionOptions& options) {
    if (pipeline.devices.empty())
        return std::make_unique<DeviceSession>(device, pipeline, built, progress, options);
    return std::make_unique<MultiSession>(device, pipeline, built, progress, options);
}

}  // namespace clpipe
