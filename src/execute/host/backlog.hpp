#pragma once

#include <deque>

#include "execute/host/workers.hpp"
#include "execute/performer.hpp"

namespace clpipe {

/// Commands that wait, in order, behind a fill whose file a worker is still decoding. The walk runs
/// on meanwhile and so reaches the next files, which is what decodes a loop's frames in parallel.
class Backlog {
public:
    Backlog(Run& run, Performer& performer, Workers& workers);

    bool is_empty() const { return entries_.empty(); }
    void add(const Command& command, const Placement& placement, Payload payload, StepPass origin);
    /// Adds a fill, and has a worker produce its data.
    void add_load(const Command& command, const Placement& placement, Payload payload, StepPass origin);
    /// Performs every command.
    void drain();

private:
    struct Entry {
        Command command;
        Placement placement;
        Payload payload;
        StepPass origin;
        /// Valid for a load.
        std::shared_future<void> loaded;
    };

    void advance();
    void perform_oldest();

    Run& run_;
    Performer& performer_;
    Workers& workers_;
    std::deque<Entry> entries_;
    HostBudget budget_;
};

}  // namespace clpipe
