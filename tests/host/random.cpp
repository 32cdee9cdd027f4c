// A seeded mix of every way to move the bytes of buffers, on two queues.

#include <algorithm>
#include <deque>
#include <random>

#include "host.hpp"

namespace {

constexpr size_t ints = 1024;

class RandomProgram {
public:
    RandomProgram(Host& host, int seed) : host_(host), random_(seed) {
        buffers_ = {host.counting(ints),
                    clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 4 * ints, noise(), nullptr),
                    clCreateBuffer(host.context, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, 4 * ints,
                                   noise(), nullptr)};
    }

    void run() {
        for (int step = 0; step < 60; ++step) {
            std::ranges::shuffle(buffers_, random_);
            const size_t kind = below(9);
            kind < 5 ? flat(kind) : kind < 8 ? rectangle(kind) : kernel();
            if (below(4) > 0) continue;
            clFinish(host_.queue);
            std::swap(host_.queue, other_);
        }
        for (cl_mem buffer : buffers_) host_.show(buffer, ints);
    }

private:
    size_t below(size_t end) { return random_() % end; }

    /// It stays until the end, so that a transfer need not block.
    unsigned* noise() {
        std::vector<unsigned>& values = host_memory_.emplace_back(ints);
        std::ranges::generate(values, std::ref(random_));
        return values.data();
    }

    void flat(size_t kind) {
        const size_t offset = 16 * below(128);
        const size_t bytes = 16 * (1 + below(below(2) == 0 ? 2 : 128));
        const cl_bool blocks = below(2);
        cl_command_queue queue = host_.queue;
        if (kind == 0)
            clEnqueueWriteBuffer(queue, buffers_[0], blocks, offset, bytes, noise(), 0, nullptr, nullptr);
        if (kind == 1)
            clEnqueueFillBuffer(queue, buffers_[0], noise(), size_t{1} << below(5), offset, bytes, 0, nullptr,
                                nullptr);
        if (kind == 2)
            clEnqueueCopyBuffer(queue, buffers_[0], buffers_[1], offset, 4 * below(512), bytes, 0, nullptr,
                                nullptr);
        if (kind == 3) {
            unsigned* passing = noise();
            clEnqueueReadBuffer(queue, buffers_[0], blocks, offset, bytes, passing, 0, nullptr, nullptr);
            if (blocks == CL_FALSE) clFinish(queue);
            clEnqueueWriteBuffer(queue, buffers_[1], CL_FALSE, offset, bytes, passing, 0, nullptr, nullptr);
        }
        if (kind != 4) return;
        const cl_map_flags flags = 1 + below(4);
        auto* mapped = static_cast<unsigned*>(clEnqueueMapBuffer(queue, buffers_[0], blocks, flags, offset,
                                                                 bytes, 0, nullptr, nullptr, nullptr));
        if (blocks == CL_FALSE) clFinish(queue);
        if (flags != CL_MAP_READ)
            std::copy_n(noise(), flags == CL_MAP_WRITE_INVALIDATE_REGION ? bytes / 4 : below(3), mapped);
        clEnqueueUnmapMemObject(queue, buffers_[0], mapped, 0, nullptr, nullptr);
    }

    void rectangle(size_t kind) {
        const Triple from{4 * below(4), below(3), below(2)};
        const Triple to{4 * below(4), below(3), below(2)};
        const Triple size{4 * (1 + below(8)), 1 + below(4), 1 + below(2)};
        const size_t row = below(3) == 0 ? 48 : 64;
        cl_command_queue queue = host_.queue;
        if (kind == 5)
            clEnqueueWriteBufferRect(queue, buffers_[0], below(2), from.data(), to.data(), size.data(), row,
                                     8 * row, 56, 560, noise(), 0, nullptr, nullptr);
        if (kind == 6)
            clEnqueueReadBufferRect(queue, buffers_[0], below(2), from.data(), to.data(), size.data(), row,
                                    8 * row, 56, 560, noise(), 0, nullptr, nullptr);
        if (kind == 7)
            clEnqueueCopyBufferRect(queue, buffers_[0], buffers_[1], from.data(), to.data(), size.data(), row,
                                    8 * row, 64, 512, 0, nullptr, nullptr);
    }

    void kernel() {
        const cl_buffer_region region{1024 * below(4), 1024};
        cl_mem part = clCreateSubBuffer(buffers_[1], 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
        launch(host_.queue, with(mix_, buffers_[0], part, static_cast<cl_uint>(random_())), 256);
        clReleaseMemObject(part);
    }

    Host& host_;
    std::mt19937 random_;
    std::deque<std::vector<unsigned>> host_memory_;
    std::vector<cl_mem> buffers_;
    cl_command_queue other_ = host_.new_queue();
    cl_kernel mix_ = host_.kernel("mix_in");
};

}  // namespace

void random_program(Host& host, int seed) {
    RandomProgram(host, seed).run();
}
