#pragma once

#include <map>
#include <vector>

#include "schedule/scheduler.hpp"

namespace clpipe {

/// How far a hazard can be trusted. Later values are worse.
enum class Exactness {
    exact,
    /// The two commands may not touch the same bytes after all.
    approximate,
    /// The earlier command also stands for others on its queue, which are forgotten.
    merged,
};

struct Hazard {
    Edge edge;
    Exactness exactness = Exactness::exact;
};

/// Commands that a later one may have to follow. Queues are in order, so the latest on each queue
/// stands for the earlier ones, and the set stays small however long a run is.
class TicketSet {
public:
    /// Tickets from serial `keep_from` on are all kept, for callers that need to name each.
    void add(const Ticket& ticket, uint64_t keep_from) {
        if (!tickets_.empty()) {
            Ticket& last = tickets_.back();
            const bool superseded =
                last.queue == ticket.queue && last.serial < keep_from && last.serial < ticket.serial;
            if (superseded || last.serial == ticket.serial) {
                last = ticket;
                return;
            }
        }
        tickets_.push_back(ticket);
        if (tickets_.size() >= thin_at_) thin(keep_from);
    }

    void thin(uint64_t keep_from);
    void clear() {
        tickets_.clear();
        thin_at_ = smallest_thinned;
    }
    const std::vector<Ticket>& tickets() const { return tickets_; }

private:
    static constexpr size_t smallest_thinned = 2 * max_queues;

    std::vector<Ticket> tickets_;
    size_t thin_at_ = smallest_thinned;
};

/// Finds the hazards on one resource: read after write, write after read and write after write.
///
/// The resource is cut into stretches of bytes that have the same history: the commands that wrote
/// them last, and those that have read them since. A read has to follow the writers of the stretches
/// that it overlaps, and then joins their readers. A write has to follow both, and then replaces
/// those stretches by one, since whatever follows it follows them too.
///
/// Reads remove nothing, so wide reads of many small stretches would take quadratic time. Each touch
/// therefore earns a fixed credit, and a search that overdraws it merges the stretches that it went
/// through. A merged stretch gives more edges than are needed, never fewer, but can hide a race.
class ByteHistory {
public:
    explicit ByteHistory(uint64_t size) : size_(size) { stretches_[0]; }

    uint64_t size() const { return size_; }
    void find_hazards(const Touch& touch, std::vector<Hazard>& hazards);
    /// `keep_from` is as for `TicketSet::add`.
    void record(const Touch& touch, const Ticket& ticket, uint64_t keep_from);

private:
    struct Stretch {
        TicketSet writers;
        TicketSet readers;
        Exactness of_writers = Exactness::exact;
        Exactness of_readers = Exactness::exact;
    };
    /// By first byte; each reaches to the next.
    using Stretches = std::map<uint64_t, Stretch>;

    Stretches::iterator split_at(uint64_t byte);
    void merge(Stretches::iterator first, Stretches::iterator end);

    uint64_t size_;
    Stretches stretches_;
    /// In stretches and tickets looked at. It starts high enough that short pipelines stay exact.
    int64_t credit_ = 1 << 20;
};

}  // namespace clpipe
