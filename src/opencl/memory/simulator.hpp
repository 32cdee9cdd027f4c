#pragma once

#include <vector>

#include "opencl/memory/allocations.hpp"

namespace clpipe {

/// Keeps Oclgrind's record of initialised bytes true. It replaces a buffer's record with one of the
/// size of each write from the host, and hands a released buffer's record on to the next buffer;
/// either gives false alarms. Every call waits for its work, and comes between commands.
class Simulator {
public:
    /// Marks every buffer as uninitialised.
    explicit Simulator(const Allocations& allocations);

    /// Writes to a buffer with a kernel, which leaves the rest of its record alone.
    void write_part(const View& target, const HostArray& data);
    /// The pointer that a kernel gets for the whole buffer.
    uint64_t address_of(ResourceId buffer) const { return addresses_[buffer]; }

private:
    uint64_t ask_address(const cl::Buffer& buffer);

    const Allocations& allocations_;
    cl::Program program_;
    cl::CommandQueue queue_;
    std::vector<uint64_t> addresses_;
};

}  // namespace clpipe
