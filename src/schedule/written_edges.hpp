#pragma once

#include <span>
#include <vector>

#include "schedule/byte_history.hpp"
#include "schedule/event_paths.hpp"

namespace clpipe {

/// The edges that `after` and `queue` ask for. A block's `after` holds for each step inside it, and
/// waiting for a block means waiting for all of them.
class WrittenEdges {
public:
    WrittenEdges(const Pipeline& pipeline, bool explain);

    /// The commands before `serial` now count as ordered.
    void begin_pass(uint64_t serial);

    /// False for most steps, which then need none of the next three calls.
    bool concerns(const Step& step) const { return steps_[step.id].concerned; }
    /// Adds the edges of the next command.
    void find(const Step& step, std::vector<Edge>& edges);
    /// Whoever waits for a step that did nothing still waits for what that step would have.
    void pass_on(const Step& step, const std::vector<Edge>& edges);
    /// Makes `ticket` part of the event of `step` and of the blocks around it.
    void record(const Step& step, const Ticket& ticket, bool on_named_queue);

    /// Under `order: explicit`, for every command. The host waits for a read-back, so all later
    /// commands come after it and after its `writers`.
    void extend_paths(bool reads_back, std::span<const Hazard> writers);
    bool leads_to_latest(const Ticket& ticket) { return paths_.leads_to_latest(node_of(ticket)); }

private:
    /// Some commands: as tickets to wait for, and as the nodes of those in this pass.
    struct Event {
        TicketSet tickets;
        std::vector<EventPaths::Node> nodes;
    };
    struct Entry {
        bool awaited = false;
        bool concerned = false;
        /// Its own commands, and the pass of the latest.
        Event done;
        uint64_t pass_start = 0;
        /// What its `after` came to, and the latest call of `find` for a step inside it.
        Event waits;
        uint64_t last_call = 0;
    };

    EventPaths::Node node_of(const Ticket& ticket) const;
    EventPaths::Node joined(Event& event);
    void add_to_events(const Step& step, const Ticket& ticket, std::span<const EventPaths::Node> nodes);

    const Pipeline& pipeline_;
    bool explain_;
    bool explicit_;
    std::vector<Entry> steps_;
    std::vector<Ticket> queue_tails_;
    uint64_t pass_start_ = 1;
    uint64_t calls_ = 1;

    EventPaths paths_;
    /// By serial, from `pass_start_` on. Empty under `order: inferred`.
    std::vector<EventPaths::Node> nodes_;
    /// Those of the next command.
    std::vector<EventPaths::Node> predecessors_;
    EventPaths::Node last_read_back_ = 0;
};

}  // namespace clpipe
