#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/scheduler.hpp"

namespace clpipe {

/// Data in host memory: what a fill has made, or what is on its way from one device to another.
struct Parcel {
    /// Absent for a fill's.
    std::optional<uint32_t> from;
    /// It stays after a device has taken it. Otherwise that device passes it on, which frees the host's
    /// memory.
    bool is_lasting = false;

    // Only a run sets the rest.

    /// The command that reads it from that device.
    Ticket fetched_by;
    /// Waits for the data.
    std::function<HostArray()> take;
    /// The data is one element, which stands for all.
    bool is_uniform = false;
};

/// Who has the current value of some bytes. With no device and no parcel, nothing has written them.
struct Holders {
    /// A bit for each.
    uint64_t devices = 0;
    /// The one that had them first. Others get them from there.
    std::optional<uint32_t> owner;
    std::shared_ptr<Parcel> parcel;
    /// The byte of the resource at which the parcel would start. It wraps around below 0.
    uint64_t origin = 0;

    static Holders only(uint32_t device) { return {uint64_t{1} << device, device}; }
    bool has(uint32_t device) const { return ((devices >> device) & 1U) != 0; }
    bool operator==(const Holders&) const = default;
};

struct Holding {
    Range bytes;
    Holders holders;
};

/// Which bytes of one resource are current where, kept as the fewest stretches.
class Residency {
public:
    /// They cover `bytes` exactly, in order.
    std::vector<Holding> within(Range bytes) const;
    void assign(Range bytes, const Holders& holders);

private:
    /// By first byte; each reaches to the next.
    std::map<uint64_t, Holders> stretches_{{0, {}}};
};

}  // namespace clpipe
