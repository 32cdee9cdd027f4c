#pragma once

#include <map>

#include "runtime/memory/allocations.hpp"

namespace clpipe {

/// Asks a kernel where buffers start, which OpenCL does not tell the host. Call it between commands.
class AddressProbe {
public:
    AddressProbe(const Run& run, const Allocations& allocations) : run_(run), allocations_(allocations) {}

    uint64_t address_of(ResourceId buffer);

private:
    const Run& run_;
    const Allocations& allocations_;
    cl::Program program_;
    std::map<ResourceId, uint64_t> known_;
};

}  // namespace clpipe
