#pragma once

#include <map>
#include <optional>
#include <vector>

#include "schedule/ticket_set.hpp"

namespace clpipe {

struct Hazard {
    Edge edge;
    /// The two commands certainly touch the same bytes.
    bool exact = true;
};

/// For each stretch of one resource, the commands that wrote it last and those that read it since.
class ByteHistory {
public:
    explicit ByteHistory(uint64_t size) : size_(size) { stretches_[0]; }

    void find_hazards(const Touch& touch, std::vector<Hazard>& hazards) const;
    /// A write hides the earlier commands, unless it `races` and so does not follow them all.
    void record(const Touch& touch, const Ticket& ticket, bool races, uint64_t keep_from);
    std::optional<StepId> last_writer(uint64_t byte) const;

private:
    struct Stretch {
        TicketSet writers;
        TicketSet readers;
        bool exact = true;
    };
    /// By first byte; each reaches to the next.
    using Stretches = std::map<uint64_t, Stretch>;

    Stretches::iterator split_at(uint64_t byte);
    void coarsen();

    uint64_t size_;
    Stretches stretches_;
};

}  // namespace clpipe
