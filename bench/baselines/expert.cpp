// Tuned host code: a binary cache, arguments set once, several queues, pinned memory and threads.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <future>
#include <stdexcept>

#include "host.hpp"

namespace bench {
namespace {

constexpr size_t chunk_bytes = size_t{8} << 20;
constexpr size_t most_stream_threads = 8;

size_t core_count() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

cl::Program build_with_cache(const Host& host, const std::string& source) {
    const size_t key = std::hash<std::string>{}(source + host.device.getInfo<CL_DEVICE_NAME>());
    const std::string path = "expert-" + std::to_string(key) + ".bin";
    if (const std::string cached = read_text(path); !cached.empty()) {
        cl::Program program(host.context, {host.device},
                            cl::Program::Binaries{{cached.begin(), cached.end()}});
        program.build();
        return program;
    }
    cl::Program program = build_from_source(host, source);
    const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().front();
    std::ofstream(path, std::ios::binary) << std::string(binary.begin(), binary.end());
    return program;
}

/// Calls `work` with each queue, each on a thread of its own.
template <typename Work>
void on_every_queue(const Host& host, const Work& work) {
    std::vector<std::future<void>> threads;
    for (const cl::CommandQueue& queue : host.queues) {
        threads.push_back(std::async(std::launch::async, work, std::cref(queue)));
    }
    for (std::future<void>& thread : threads) thread.get();
}

class Pinned {
public:
    Pinned(const Host& host, const cl::CommandQueue& queue, size_t bytes)
        : queue_(queue),
          buffer_(host.context, CL_MEM_ALLOC_HOST_PTR, bytes),
          data_(queue.enqueueMapBuffer(buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)) {}
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    ~Pinned() { clEnqueueUnmapMemObject(queue_(), buffer_(), data_, 0, nullptr, nullptr); }

    void* data() const { return data_; }

private:
    cl::CommandQueue queue_;
    cl::Buffer buffer_;
    void* data_;
};

template <typename... Arguments>
cl::Kernel bound_kernel(const Host& host, const char* name, const Arguments&... arguments) {
    cl::Kernel kernel(host.program, name);
    cl_uint index = 0;
    (kernel.setArg(index++, arguments), ...);
    return kernel;
}

void launches(Host& host, cl_uint count) {
    const cl::Buffer x = zeros(host, group_size);
    const cl::Kernel kernel = bound_kernel(host, "increment", x);
    for (cl_uint t = 0; t < count; ++t) {
        host.queues[0].enqueueNDRangeKernel(kernel, cl::NullRange, group_size, group_size);
    }
    expect_all(host.queues[0], x, count);
}

void swapping(Host& host, cl_uint count) {
    const std::array buffers{zeros(host, group_size), zeros(host, group_size)};
    std::array kernels{bound_kernel(host, "add", buffers[0], buffers[1]),
                       bound_kernel(host, "add", buffers[1], buffers[0])};
    for (cl_uint t = 0; t < count; ++t) {
        kernels[t % 2].setArg(2, t);
        host.queues[0].enqueueNDRangeKernel(kernels[t % 2], cl::NullRange, group_size, group_size);
    }
    expect_all(host.queues[0], buffers[count % 2], sum_below(count));
}

void flag(Host& host, cl_uint count) {
    static constexpr cl_uint zero = 0;
    const cl::CommandQueue& queue = host.queues[0];
    const cl::Buffer x = zeros(host, group_size);
    const cl::Buffer device_flag = zeros(host, 1);
    const cl::Kernel kernel = bound_kernel(host, "approach", x, count, device_flag);
    const Pinned unfinished(host, queue, sizeof zero);
    do {
        queue.enqueueWriteBuffer(device_flag, CL_FALSE, 0, sizeof zero, &zero);
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, group_size, group_size);
        queue.enqueueReadBuffer(device_flag, CL_TRUE, 0, sizeof zero, unfinished.data());
    } while (*static_cast<cl_uint*>(unfinished.data()) != 0);
    expect_all(queue, x, count);
}

void chains(Host& host, cl_uint count) {
    std::vector<cl::Buffer> buffers;
    std::vector<cl::Kernel> kernels;
    while (buffers.size() < chain_count) {
        buffers.push_back(zeros(host, chain_width));
        kernels.push_back(bound_kernel(host, "spin", buffers.back(), cl_uint{1}, spin_rounds));
    }
    for (cl_uint t = 0; t < count; ++t) {
        for (size_t chain = 0; chain < chain_count; ++chain) {
            host.queues[chain].enqueueNDRangeKernel(kernels[chain], cl::NullRange, chain_width, chain_width);
        }
    }
    for (const cl::CommandQueue& queue : host.queues) queue.flush();
    for (size_t chain = 0; chain < chain_count; ++chain) {
        expect_all(host.queues[chain], buffers[chain], count * spin_rounds);
    }
}

void expect_moved(ssize_t moved, size_t bytes) {
    if (moved != static_cast<ssize_t>(bytes)) throw std::runtime_error("a file was read or written in part");
}

/// The kernel works element by element, so each thread takes whole chunks from file to file.
void stream(Host& host, cl_uint count) {
    const int input = open("in.npy", O_RDONLY);
    const int output = open("out/x.npy", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    std::array<char, npy_header_bytes> header{};
    expect_moved(read(input, header.data(), header.size()), header.size());
    expect_moved(write(output, header.data(), header.size()), header.size());

    const size_t total = count * sizeof(float);
    const bool shares_memory = host.device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU;
    std::atomic<size_t> next = 0;
    on_every_queue(host, [&](const cl::CommandQueue& queue) {
        const Pinned staging(host, queue, chunk_bytes);
        const cl::Buffer x = shares_memory
                                 ? cl::Buffer(host.context, CL_MEM_USE_HOST_PTR, chunk_bytes, staging.data())
                                 : cl::Buffer(host.context, CL_MEM_READ_WRITE, chunk_bytes);
        const cl::Kernel kernel = bound_kernel(host, "affine", x);
        for (size_t at = 0; (at = next.fetch_add(chunk_bytes)) < total;) {
            const size_t bytes = std::min(chunk_bytes, total - at);
            const auto place = static_cast<off_t>(npy_header_bytes + at);
            expect_moved(pread(input, staging.data(), bytes, place), bytes);
            queue.enqueueWriteBuffer(x, CL_FALSE, 0, bytes, staging.data());
            queue.enqueueNDRangeKernel(kernel, cl::NullRange, bytes / sizeof(float), group_size);
            queue.enqueueReadBuffer(x, CL_TRUE, 0, bytes, staging.data());
            expect_moved(pwrite(output, staging.data(), bytes, place), bytes);
        }
    });
    close(input);
    close(output);
}

void frames(Host& host, cl_uint count) {
    std::atomic<cl_uint> next = 0;
    on_every_queue(host, [&](const cl::CommandQueue& queue) {
        const Pinned pixels(host, queue, frame_bytes);
        const cl::Buffer frame(host.context, CL_MEM_READ_ONLY, frame_bytes);
        const cl::Buffer result(host.context, CL_MEM_WRITE_ONLY, frame_bytes);
        const cl::Kernel kernel = bound_kernel(host, "smooth", frame, result);
        for (cl_uint t = 0; (t = next++) < count;) {
            load_frame(t, pixels.data());
            queue.enqueueWriteBuffer(frame, CL_FALSE, 0, frame_bytes, pixels.data());
            queue.enqueueNDRangeKernel(kernel, cl::NullRange, {frame_width, frame_height}, {16, 16});
            queue.enqueueReadBuffer(result, CL_TRUE, 0, frame_bytes, pixels.data());
            save_frame(t, pixels.data(), true);
        }
    });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    using namespace bench;
    return run({.build = build_with_cache,
                .queues = {{"chains", chain_count},
                           {"stream", std::min(core_count(), most_stream_threads)},
                           {"frames", core_count()}},
                .workloads = {{"launches", launches},
                              {"swap", swapping},
                              {"flag", flag},
                              {"chains", chains},
                              {"stream", stream},
                              {"frames", frames}}},
               argc, argv);
}
