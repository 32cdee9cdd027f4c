#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "data/source.hpp"
#include "opencl/memory/allocations.hpp"
#include "opencl/queue/queues.hpp"
#include "opencl/session.hpp"

namespace clpipe {

/// Moves large stretches of buffers on several threads, with no copy of the whole on the host: through
/// a mapping on a CPU device, and through pinned chunks on any other. Each call waits for its end.
class BulkTransfers {
public:
    BulkTransfers(const Allocations& allocations, Queues& queues)
        : device_(allocations.device()), allocations_(allocations), queues_(queues) {}

    /// The view is contiguous, in a buffer, and large enough to gain.
    bool suits(const View& view) const;
    void upload(const View& target, const DataSource& source);
    void download(const View& source, const ChunkSink& sink);
    /// The buffer's own memory, for a device where that is free. Nothing may write to the buffer
    /// until the array is gone.
    HostArray map_for_reading(const View& source);
    /// Fails if unmapping did, which a destructor cannot report.
    void check_unmaps() const;

private:
    /// Gets some elements, the bytes of the buffer where they lie, and pinned room for them.
    using ChunkWork = std::function<void(Range elements, Range bytes, std::byte* room)>;

    HostArray map(const View& view, cl_map_flags flags);
    void stage(const View& view, const ChunkWork& work);
    uint64_t element_bytes(const View& view) const { return allocations_.resource(view).layout.type->size; }

    Device::Handles& device_;
    const Allocations& allocations_;
    Queues& queues_;
    std::shared_ptr<std::atomic<cl_int>> unmap_status_ = std::make_shared<std::atomic<cl_int>>(CL_SUCCESS);
};

}  // namespace clpipe
