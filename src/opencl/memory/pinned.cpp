#include "opencl/memory/pinned.hpp"

namespace clpipe {

PinnedPool::~PinnedPool() {
    for (const Chunk& chunk : free_) {
        clEnqueueUnmapMemObject(chunk.queue(), chunk.buffer(), chunk.data, 0, nullptr, nullptr);
        clFinish(chunk.queue());
    }
}

std::shared_ptr<std::byte> PinnedPool::borrow(const cl::Context& context, const cl::CommandQueue& queue) {
    Chunk chunk = take();
    if (chunk.data == nullptr) {
        chunk = {queue, cl::Buffer(context, CL_MEM_ALLOC_HOST_PTR, chunk_bytes)};
        chunk.data =
            queue.enqueueMapBuffer(chunk.buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, chunk_bytes);
    }
    return {static_cast<std::byte*>(chunk.data), [this, chunk](std::byte* /*data*/) {
                const std::lock_guard lock(mutex_);
                free_.push_back(chunk);
            }};
}

/// Without data when none is free.
PinnedPool::Chunk PinnedPool::take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) return {};
    Chunk chunk = std::move(free_.back());
    free_.pop_back();
    return chunk;
}

}  // namespace clpipe
