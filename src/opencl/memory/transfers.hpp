#pragma once

#include <optional>

#include "opencl/memory/bulk.hpp"
#include "opencl/memory/copier.hpp"
#include "opencl/memory/simulator.hpp"

namespace clpipe {

/// Data on its way from the device.
struct Download {
    /// Empty when the data is there.
    std::vector<cl::Event> events;
    /// Whole elements, and for an image whole pixels.
    HostArray raw;
    std::optional<Region> part;
    std::optional<Member> member;

    /// Waits, and gives what the view holds. Any thread may call it.
    HostArray take() const;
};

/// Moves the data of views between the host and the device, each by the fastest way that suits it.
/// Every call belongs to the queues' current command.
class Transfers {
public:
    Transfers(const Allocations& allocations, Queues& queues);

    void fill(const View& target, const DataSource& source);
    /// Does not wait.
    void write(const View& target, const HostArray& data);
    void copy(const View& source, const View& target);

    HostArray read(const View& source);
    /// Like `read`, but it may be the device's own memory: drop it before anything writes there.
    HostArray borrow(const View& source);
    Download read_later(const View& source);
    /// Holds only a few chunks at once if it can.
    void read_in_chunks(const View& source, const ChunkSink& sink);

    void check_unmaps() const { bulk_.check_unmaps(); }
    /// Only on Oclgrind.
    const Simulator& simulator() const { return simulator_.value(); }

private:
    const Resource& resource(const View& view) const { return allocations_.resource(view); }
    /// The simulator would take no note of what goes through a mapping.
    bool is_bulk(const View& view) const { return !simulator_ && bulk_.suits(view); }
    Download make_room_for(const View& source) const;
    void enqueue_read(const View& source, std::byte* out, cl_bool blocking);

    const DriverTraits& traits_;
    const Allocations& allocations_;
    Queues& queues_;
    Copier copier_;
    BulkTransfers bulk_;
    std::optional<Simulator> simulator_;
};

}  // namespace clpipe
