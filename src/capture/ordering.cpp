#include "capture/ordering.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>

#include "capture/places.hpp"
#include "kernel/footprint.hpp"

namespace clpipe::capture {
namespace {

/// Past these, the older ones count as over, which can only hide a finding.
constexpr size_t most_open_lanes = 256;
constexpr size_t most_open_uses = 64;
/// How often the commands of two sites are compared byte by byte.
constexpr unsigned most_comparisons = 64;

/// Nothing where data decides an index.
std::optional<std::vector<Range>> bytes_of_launch(const Operation& launch, size_t argument, bool writes) {
    const Area& area = launch.arguments[argument].memory()->whole;
    if (area.memory->image) return std::vector{area.hull()};
    LaunchFacts facts{launch.range, std::vector<ArgumentFacts>(launch.arguments.size())};
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        if (launch.kernel->info->parameters[i].kind == Parameter::Kind::value)
            facts.arguments[i].value = std::as_bytes(std::span(launch.arguments[i].value));
    }
    // An index that is not known reaches the end of whatever memory it is given, and a known one does not.
    const uint64_t room = facts.arguments[argument].bytes.emplace(2 * area.bytes() + 4096);
    const Footprint footprint =
        find_footprints(*launch.kernel->info, facts, {.end = launch.range.global})[argument];
    std::vector<Range> ranges;
    for (const Range& each : writes ? footprint.writes : footprint.reads) {
        if (each.end >= room) return std::nullopt;
        ranges.push_back({area.offset + each.begin, area.offset + each.end});
    }
    return ranges;
}

std::vector<Range> rows_of(const Area& area) {
    if (area.is_contiguous()) return {area.hull()};
    std::vector<Range> rows(std::min(area.size[1] * area.size[2], most_runs_followed));
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = {area.row_start(i), area.row_start(i) + area.size[0]};
    return rows;
}

std::string doer_of(const Operation& operation) {
    using Kind = Operation::Kind;
    if (operation.kernel != nullptr) return fmt::format("the kernel '{}'", operation.kernel->name);
    if (operation.is_mapped) return operation.kind == Kind::read ? "the map" : "the unmap";
    return operation.kind == Kind::copy   ? "the copy"
           : operation.kind == Kind::fill ? "the fill"
                                          : "the transfer";
}

}  // namespace

std::vector<Ordering::Use> Ordering::uses_of(const Operation& operation, Tick tick) {
    using Kind = Operation::Kind;
    if (operation.kind == Kind::unknown) return {};
    std::vector<Use> uses;
    if (operation.kind == Kind::copy) uses.push_back({tick, &operation, operation.source, false, {}});
    if (operation.kind != Kind::launch)
        uses.push_back({tick, &operation, operation.area, operation.kind != Kind::read, {}});
    for (size_t i = 0; operation.kind == Kind::launch && i < operation.arguments.size(); ++i) {
        const Usage& usage = operation.kernel->info->parameters[i].usage;
        const TracedMemory* memory = operation.arguments[i].memory();
        if (memory != nullptr && usage.read) uses.push_back({tick, &operation, memory->whole, false, i});
        if (memory != nullptr && usage.write) uses.push_back({tick, &operation, memory->whole, true, i});
    }
    return uses;
}

bool Ordering::is_over(Tick tick, const Ticks& known) const {
    const auto found = known.find(tick.lane);
    return tick.count <= host_[tick.lane] || (found != known.end() && tick.count <= found->second);
}

void Ordering::join(Ticks& into, const Ticks& other) const {
    for (const auto& [lane, count] : other) {
        if (count > host_[lane]) into[lane] = std::max(into[lane], count);
    }
}

void Ordering::host_knows(const Ticks& done) {
    for (const auto& [lane, count] : done) host_[lane] = std::max(host_[lane], count);
}

Ticks Ordering::new_user_event() {
    last_ticks_.push_back(1);
    host_.push_back(0);
    return {{*user_lanes_.insert(host_.size() - 1).first, 1}};
}

bool Ordering::is_held_back(const Ticks& done) const {
    return std::ranges::any_of(
        done, [&](const auto& each) { return user_lanes_.contains(each.first) && host_[each.first] == 0; });
}

void Ordering::check_host_memory(const SeenCall& seen, Tick tick) {
    const TracedCall& call = seen.call;
    if (call.is_named("clEnqueueRead") && call[2] == 0) open_reads_[call.site] = tick;
    if (call.function() == Api::clEnqueueReadBuffer && call[2] == 0)
        read_targets_[call[5]] = {tick, call.site, call[5] + call[4]};
    if (call.function() == Api::clEnqueueMapBuffer) mapped_.add({call.result(), call.result() + call[5]});
    const auto* memory = seen.at<TracedMemory>(1);
    // To map and unmap such memory at once is a way to bring the host's copy up to date.
    const bool is_hosts = memory == nullptr || (memory->whole.memory->flags & CL_MEM_USE_HOST_PTR) != 0;
    if (call.is_named("clEnqueueMap") && call[2] == 0 && !is_hosts)
        open_maps_[call.result()] = {tick, call.site};
    if (const auto map = open_maps_.extract(call.function() == Api::clEnqueueUnmapMemObject ? call[2] : 0);
        map && !is_over(map.mapped().tick, {})) {
        found_.report(
            warning("read-not-awaited", span_of(map.mapped().site),
                    "this map does not block, and the program unmaps it without having waited for it")
                .help("pass CL_TRUE, or call clWaitForEvents or clFinish before using the pointer"),
            allow_);
    }
    if (call.function() == Api::clEnqueueWriteBuffer) check_write(call, tick);
}

/// The recorder has taken a sample of its bytes.
void Ordering::check_write(const TracedCall& call, Tick tick) {
    const auto after = read_targets_.lower_bound(call[5] + call[4]);
    if (const OpenTransfer* read = after != read_targets_.begin() ? &std::prev(after)->second : nullptr;
        read != nullptr && read->end > call[5] && !is_over(read->tick, {})) {
        // A device takes pinned memory only when the write's turn comes.
        if (mapped_.overlaps({call[5], call[5] + 1})) return;
        found_.report(
            warning(
                "read-not-awaited", span_of(read->site),
                "this read does not block, and the program sends its bytes on without having waited for it")
                .note("they are written here; NVIDIA's driver takes them at the call, before they have come",
                      span_of(call.site))
                .help("pass CL_TRUE, wait for the read's event on the host, or use clEnqueueCopyBuffer"),
            allow_);
        return;
    }
    const std::string sample = call.leave.text(trace::answer);
    const auto earlier = open_writes_.find({call[5], call[4]});
    if (earlier != open_writes_.end() && !is_over(earlier->second.tick, {}) &&
        earlier->second.sample != sample) {
        found_.report(
            warning(
                "write-not-awaited", span_of(earlier->second.site),
                "this write does not block, and the program changes its bytes without having waited for it")
                .note("the same memory is written again here, with other contents", span_of(call.site))
                .help("pass CL_TRUE, or wait for the write's event before filling the memory again"),
            allow_);
    }
    if (call[2] == 0) open_writes_[{call[5], call[4]}] = {tick, call.site, 0, sample};
}

Ticks Ordering::enqueue(const SeenCall& seen, TracedQueue& queue, const Operation* operation) {
    const TracedCall& call = seen.call;
    const bool in_order = (queue.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
    if (queue.lane == 0 || !in_order) {
        queue.lane = host_.size();
        last_ticks_.push_back(0);
        host_.push_back(0);
    }
    Ticks known;
    join(known, queue.before_next);
    bool has_list = false;
    for (const SeenCall::Handle& handle : seen.handles) {
        if (handle.kind != 'e') continue;
        has_list = true;
        const auto* event = dynamic_cast<const TracedEvent*>(handle.object);
        // An event that was not recorded may stand for any command.
        if (event == nullptr) host_ = last_ticks_;
        if (event != nullptr) join(known, event->done);
    }
    const bool is_barrier =
        call.is_named("clEnqueueBarrier") || call.function() == Api::clEnqueueWaitForEvents;
    if ((is_barrier || call.is_named("clEnqueueMarker")) && !has_list) join(known, queue.all);

    const Tick tick{queue.lane, ++last_ticks_[queue.lane]};
    if (is_held_back(known)) found_.not_checked("missing events around commands that wait for a user event");
    known[tick.lane] = tick.count;
    if (operation != nullptr && !is_held_back(known)) {
        for (const Use& use : uses_of(*operation, tick)) check(use, known);
    }
    check_host_memory(seen, tick);
    if (in_order || is_barrier) queue.before_next = known;
    join(queue.all, known);
    if (queue.all.size() > most_open_lanes) host_knows(std::exchange(queue.all, {}));
    return known;
}

void Ordering::check(const Use& later, const Ticks& known) {
    std::vector<Use>& open = uses_[later.area.storage()];
    std::erase_if(open, [&](const Use& earlier) {
        const bool is_replaced = earlier.tick.lane == later.tick.lane &&
                                 earlier.operation->site == later.operation->site &&
                                 earlier.writes == later.writes && earlier.area.hull() == later.area.hull();
        return is_replaced || is_over(earlier.tick, {});
    });
    for (const Use& earlier : open) {
        if ((earlier.writes || later.writes) && !is_over(earlier.tick, known) &&
            earlier.area.hull().overlaps(later.area.hull()))
            report_race(earlier, later);
    }
    if (open.size() == most_open_uses) open.erase(open.begin());
    open.push_back(later);
}

void Ordering::report_race(const Use& earlier, const Use& later) {
    unsigned& compared = comparisons_[{earlier.operation->site, later.operation->site}];
    if (++compared > most_comparisons) return;
    const auto bytes_in = [](const Use& use) {
        return use.argument ? bytes_of_launch(*use.operation, *use.argument, use.writes) : rows_of(use.area);
    };
    const auto first = bytes_in(earlier);
    const auto second = bytes_in(later);
    RangeSet known;
    for (const Range& each : first ? *first : second.value_or(std::vector<Range>())) known.add(each);
    const Use& named = later.argument ? later : earlier;
    const std::string memory =
        named.argument ? "'" + named.operation->kernel->info->parameters[*named.argument].name + "'"
        : later.area.memory->image ? "an image"
                                   : "a buffer";
    if (first && second) {
        if (std::ranges::none_of(*second, [&](const Range& each) { return known.overlaps(each); })) return;
    } else if (known.first_gap((first ? later : earlier).area.hull())) {
        return found_.not_checked(
            fmt::format("a missing event on {}: data decides which part of it a kernel uses", memory));
    }
    compared = most_comparisons;
    const auto verb = [](const Use& use) { return use.writes ? "writes" : "reads"; };
    found_.report(warning("missing-event", span_of(later.operation->site),
                          fmt::format("{} {} {}, which {} {}, with no event or wait between them",
                                      doer_of(*later.operation), verb(later), memory,
                                      doer_of(*earlier.operation), verb(earlier)))
                      .note("the earlier command is enqueued here", span_of(earlier.operation->site))
                      .note("two queues run independently, as do the commands of an out-of-order queue; "
                            "clFlush orders nothing")
                      .help("put the earlier command's event in the later one's wait list, or call clFinish "
                            "between them"),
                  allow_);
}

void Ordering::report_unawaited_reads() {
    for (const auto& [site, tick] : open_reads_) {
        if (is_over(tick, {})) continue;
        found_.report(warning("read-not-awaited", span_of(site),
                              "this read does not block, and the program never waits for it")
                          .note("until a wait, the host's memory may still hold its old contents")
                          .help("pass CL_TRUE, or call clWaitForEvents or clFinish before using the data"),
                      allow_);
    }
}

}  // namespace clpipe::capture
