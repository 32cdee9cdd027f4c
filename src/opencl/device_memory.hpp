#pragma once

#include <memory>

#include "expr/bind.hpp"
#include "opencl/device.hpp"

namespace clpipe {

struct DeviceMemory;
using MemoryPtr = std::shared_ptr<const DeviceMemory>;

/// A buffer or an image that outlives a run.
struct DeviceMemory {
    ResourceShape shape;
    Access access = Access::read_write;

    struct Handles;
    std::shared_ptr<const Handles> handles;
    /// The buffer that an image lies over.
    MemoryPtr under;
    /// It is a `cl_mem` of the program that embeds clpipe. If it is a buffer, its shape is that of bytes.
    bool is_foreign = false;
    /// Only such a one can be a sub-buffer, or have a flag such as `CL_MEM_HOST_NO_ACCESS`.
    bool is_sub_buffer = false;
    bool restricts_host = false;
};

/// Holds a reference to the `cl_mem` `handle`. Fails at `place` if it is none that clpipe can use.
MemoryPtr adopt_memory(void* handle, const Span& place);

bool is_in_context_of(const Device& device, const DeviceMemory& memory);
/// Whether so many bytes at their starts have any in common, also as sub-buffers or as an image and its
/// buffer.
bool share_bytes(const DeviceMemory& a, uint64_t bytes_of_a, const DeviceMemory& b, uint64_t bytes_of_b);

}  // namespace clpipe
