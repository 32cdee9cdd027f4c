#pragma once

#include <map>
#include <set>
#include <vector>

#include "capture/seen_call.hpp"
#include "check/range_set.hpp"

namespace clpipe::capture {

/// Finds commands that nothing orders, with vector clocks.
///
/// An in-order queue is a *lane*, and so is each command of an out-of-order one. A command gets the next tick
/// of its lane. It follows all that its queue, its wait list and the host have seen end. The host is one
/// clock for all threads, since their own locks are not recorded. So this can miss a race, but invents none.
class Ordering {
public:
    Ordering(Diagnostics& found, const AllowList& allow) : found_(found), allow_(allow) {}

    /// Gives what is known to be over once the command is. `operation` may be null, and has to stay.
    Ticks enqueue(const SeenCall& seen, TracedQueue& queue, const Operation* operation);
    /// Commands that wait for it may run after any that are enqueued before `host_knows` gets the result.
    Ticks new_user_event();
    bool is_held_back(const Ticks& done) const;
    void host_knows(const Ticks& done);
    /// For a process that has ended by itself.
    void report_unawaited_reads();

private:
    struct Tick {
        uint32_t lane = 0;
        uint64_t count = 0;
    };
    struct Use {
        Tick tick;
        const Operation* operation = nullptr;
        Area area;
        bool writes = false;
        /// Of a launch.
        std::optional<size_t> argument;
    };

    /// One that does not block.
    struct OpenTransfer {
        Tick tick;
        SiteId site;
        /// Of the host memory that a read fills.
        uint64_t end = 0;
        std::string sample;
    };

    static std::vector<Use> uses_of(const Operation& operation, Tick tick);
    bool is_over(Tick tick, const Ticks& known) const;
    void join(Ticks& into, const Ticks& other) const;
    void check(const Use& later, const Ticks& known);
    void check_host_memory(const SeenCall& seen, Tick tick);
    void check_write(const TracedCall& call, Tick tick);
    void report_race(const Use& earlier, const Use& later);

    Diagnostics& found_;
    const AllowList& allow_;
    /// By lane. Lane 0 is not used.
    std::vector<uint64_t> last_ticks_{0};
    std::vector<uint64_t> host_{0};
    std::set<uint32_t> user_lanes_;
    std::map<const TracedMemory*, std::vector<Use>> uses_;
    std::map<SiteId, Tick> open_reads_;
    /// All addresses that a map has given.
    RangeSet mapped_;
    /// By their address, and the last by that and their size.
    std::map<uint64_t, OpenTransfer> read_targets_;
    std::map<uint64_t, OpenTransfer> open_maps_;
    std::map<std::pair<uint64_t, uint64_t>, OpenTransfer> open_writes_;
    std::map<std::pair<SiteId, SiteId>, unsigned> comparisons_;
};

}  // namespace clpipe::capture
