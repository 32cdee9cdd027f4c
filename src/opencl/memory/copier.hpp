#pragma once

#include <span>

#include "opencl/memory/allocations.hpp"
#include "opencl/memory/boxes.hpp"
#include "opencl/queue/queues.hpp"

namespace clpipe {

/// Moves data within the device. What no single OpenCL call can say goes through a scratch buffer.
class Copier {
public:
    Copier(const Allocations& allocations, Queues& queues) : allocations_(allocations), queues_(queues) {}

    /// False for a view that has to go through the host.
    bool handles(const View& view) const;
    void copy(const View& source, const View& target);
    /// Sets every element. False, with nothing enqueued, when the host had better write them.
    bool fill(const View& target, std::span<const std::byte> element);

private:
    /// Consecutive bytes of a buffer.
    struct Stretch {
        cl::Buffer buffer;
        Range bytes;
    };

    const Resource& resource(const View& view) const { return allocations_.resource(view); }

    std::optional<Stretch> stretch(const View& view) const;
    std::optional<Stretch> stretch_facing(const View& view, const View& other) const;
    Stretch scratch_for(const View& view) const;
    bool copy_alike(const View& source, const View& target);
    void copy_box(const cl::Buffer& source, const BoxPlace& from, const cl::Buffer& target,
                  const BoxPlace& to, const Triple& size);
    void gather(const View& source, const Stretch& target);
    void scatter(const Stretch& source, const View& target);

    const Allocations& allocations_;
    Queues& queues_;
};

}  // namespace clpipe
