#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "opencl/driver/opencl.hpp"

namespace clpipe {

/// Chunks of page-locked host memory, which a discrete GPU reads and writes several times faster than
/// any other. Pinning is slow, so they are small and are used again.
class PinnedPool {
public:
    static constexpr uint64_t chunk_bytes = 2 << 20;

    PinnedPool() = default;
    PinnedPool(const PinnedPool&) = delete;
    PinnedPool& operator=(const PinnedPool&) = delete;
    ~PinnedPool();

    /// The chunk comes back when the pointer is gone. Any thread may call it.
    std::shared_ptr<std::byte> borrow(const cl::Context& context, const cl::CommandQueue& queue);

private:
    // NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
    struct Chunk {
        cl::CommandQueue queue;
        cl::Buffer buffer;
        void* data = nullptr;
    };

    Chunk take();

    std::mutex mutex_;
    std::vector<Chunk> free_;
};

}  // namespace clpipe
