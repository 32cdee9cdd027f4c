#pragma once

#include <map>

#include "opencl/memory/allocations.hpp"
#include "opencl/queue/queues.hpp"

namespace clpipe {

/// `--guard`: the bands before and after each buffer, which no kernel may change.
class GuardBands {
public:
    /// Writes the bands.
    GuardBands(const Run& run, const Allocations& allocations, Queues& queues);

    /// Fails if the launch, which has ended, changed a band of one of its buffers.
    void check(const Launch& launch, const Step& step);

private:
    /// The two bands' places in the buffer that holds them.
    std::array<uint64_t, 2> band_offsets(ResourceId resource) const;
    std::vector<std::byte> make_band(ResourceId resource) const;
    void check_band(const View& view, uint64_t offset, const Step& step);

    const Run& run_;
    const Allocations& allocations_;
    Queues& queues_;
    std::map<ResourceId, std::vector<std::byte>> bands_;
};

}  // namespace clpipe
