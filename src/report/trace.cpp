#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "report/run.hpp"

namespace clpipe {
namespace {

// The format's processes and threads serve as groups and tracks.
constexpr int host_group = 1;

int group_of(uint32_t device) {
    return 2 + static_cast<int>(device);
}

double earliest_time(const RunRecord& record) {
    double earliest = std::numeric_limits<double>::max();
    for (const HostPhase& phase : record.phases) earliest = std::min(earliest, phase.start);
    for (const TimedCommand& command : record.commands) earliest = std::min(earliest, command.start);
    return earliest;
}

/// Streams its events, since a long loop has millions.
class TraceWriter {
public:
    TraceWriter(const Path& path, double origin, const std::vector<DeviceIdentity>& several)
        : file_(path, {}), origin_(origin) {
        pending_ = "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [";
        name_group(host_group, "host");
        if (several.empty()) name_group(group_of(0), "device");
        for (uint32_t i = 0; i < several.size(); ++i)
            name_group(group_of(i), several[i].label + ": " + several[i].name);
    }

    void phases(std::vector<HostPhase> phases) {
        std::stable_sort(phases.begin(), phases.end(),
                         [](const HostPhase& a, const HostPhase& b) { return a.start < b.start; });
        // Slices on one track must not overlap, so each phase takes the first track that is free.
        std::vector<double> busy_until;
        for (const HostPhase& phase : phases) {
            auto free = std::find_if(busy_until.begin(), busy_until.end(),
                                     [&](double end) { return end <= phase.start; });
            if (free == busy_until.end()) free = busy_until.emplace(free);
            *free = phase.end;
            const auto track = static_cast<uint32_t>(free - busy_until.begin());
            slice(host_group, track, phase.name, phase.start, phase.end, Json::object());
        }
    }

    void command(const TimedCommand& command, const Name& step) {
        Json details{{"source", step.span.where()}};
        if (!command.position.empty()) details["pass"] = command.position;
        if (command.bytes > 0) details["bytes"] = command.bytes;
        if (!command.transfer.empty()) details.update({{"step", step.text}, {"reason", command.reason}});
        slice(group_of(command.device), command.queue,
              command.transfer.empty() ? step.text : command.transfer, command.start, command.end, details);
    }

    /// The viewer attaches each end to the slice that covers its time, so it is put in the slice's middle.
    void arrow(const TimedCommand& from, const TimedCommand& to) {
        ++arrows_;
        for (const TimedCommand* end : {&from, &to}) {
            add({{"ph", end == &from ? "s" : "f"},
                 {"bp", "e"},
                 {"cat", "edge"},
                 {"name", "edge"},
                 {"id", arrows_},
                 {"pid", group_of(end->device)},
                 {"tid", thread_id(group_of(end->device), end->queue)},
                 {"ts", microseconds((end->start + end->end) / 2)}});
        }
    }

    void commit() {
        file_.append(pending_ + "\n]}\n");
        file_.commit();
    }

private:
    /// Perfetto wants them unique across groups, and not 0.
    static uint32_t thread_id(int group, uint32_t track) { return 1000 * group + track; }
    double microseconds(double time) const { return (time - origin_) * 1e6; }

    void name_group(int group, const std::string& name) {
        add({{"ph", "M"}, {"name", "process_name"}, {"pid", group}, {"args", {{"name", name}}}});
    }

    void slice(int group, uint32_t track, const std::string& name, double start, double end,
               const Json& details) {
        const uint32_t thread = thread_id(group, track);
        if (named_threads_.insert(thread).second) {
            const std::string title = (group == host_group ? "host " : "queue ") + std::to_string(track);
            add({{"ph", "M"},
                 {"name", "thread_name"},
                 {"pid", group},
                 {"tid", thread},
                 {"args", {{"name", title}}}});
        }
        add({{"ph", "X"},
             {"name", name},
             {"pid", group},
             {"tid", thread},
             {"ts", microseconds(start)},
             {"dur", (end - start) * 1e6},
             {"args", details}});
    }

    void add(const Json& event) {
        constexpr size_t batch_bytes = 1 << 20;
        pending_ += events_++ == 0 ? "\n" : ",\n";
        pending_ += event.dump(-1, ' ', false, Json::error_handler_t::replace);
        if (pending_.size() < batch_bytes) return;
        file_.append(pending_);
        pending_.clear();
    }

    AtomicFile file_;
    double origin_;
    std::string pending_;
    std::set<uint32_t> named_threads_;
    uint64_t events_ = 0;
    uint64_t arrows_ = 0;
};

}  // namespace

void write_trace(const Path& path, const Outcome& outcome) {
    const RunRecord& record = *outcome.record;
    TraceWriter trace(path, earliest_time(record), outcome.devices);
    trace.phases(record.phases);
    std::unordered_map<uint64_t, const TimedCommand*> by_serial;
    for (const TimedCommand& command : record.commands) by_serial[command.serial] = &command;
    for (const TimedCommand& command : record.commands) {
        trace.command(command, outcome.steps.at(command.step).name);
        for (const uint64_t serial : std::set(command.follows.begin(), command.follows.end())) {
            if (const TimedCommand* earlier = by_serial[serial]) trace.arrow(*earlier, command);
        }
    }
    trace.commit();
}

}  // namespace clpipe
