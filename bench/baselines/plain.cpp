// Ordinary host code: a source build, one in-order queue and blocking transfers.

#include <fstream>
#include <memory>
#include <utility>

#include "host.hpp"

namespace bench {
namespace {

void launches(Host& host, cl_uint count) {
    const cl::Buffer x = zeros(host, group_size);
    cl::Kernel kernel(host.program, "increment");
    kernel.setArg(0, x);
    for (cl_uint t = 0; t < count; ++t) {
        host.queues[0].enqueueNDRangeKernel(kernel, cl::NullRange, group_size, group_size);
    }
    expect_all(host.queues[0], x, count);
}

void swapping(Host& host, cl_uint count) {
    cl::Buffer now = zeros(host, group_size);
    cl::Buffer next = zeros(host, group_size);
    cl::Kernel kernel(host.program, "add");
    for (cl_uint t = 0; t < count; ++t) {
        kernel.setArg(0, now);
        kernel.setArg(1, next);
        kernel.setArg(2, t);
        host.queues[0].enqueueNDRangeKernel(kernel, cl::NullRange, group_size, group_size);
        std::swap(now, next);
    }
    expect_all(host.queues[0], now, sum_below(count));
}

void flag(Host& host, cl_uint count) {
    const cl::CommandQueue& queue = host.queues[0];
    const cl::Buffer x = zeros(host, group_size);
    const cl::Buffer device_flag = zeros(host, 1);
    cl::Kernel kernel(host.program, "approach");
    kernel.setArg(0, x);
    kernel.setArg(1, count);
    kernel.setArg(2, device_flag);
    for (cl_uint unfinished = 1; unfinished != 0;) {
        unfinished = 0;
        queue.enqueueWriteBuffer(device_flag, CL_TRUE, 0, sizeof unfinished, &unfinished);
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, group_size, group_size);
        queue.enqueueReadBuffer(device_flag, CL_TRUE, 0, sizeof unfinished, &unfinished);
    }
    expect_all(queue, x, count);
}

void chains(Host& host, cl_uint count) {
    std::vector<cl::Buffer> buffers;
    while (buffers.size() < chain_count) buffers.push_back(zeros(host, chain_width));
    cl::Kernel kernel(host.program, "spin");
    kernel.setArg(1, cl_uint{1});
    kernel.setArg(2, spin_rounds);
    for (cl_uint t = 0; t < count; ++t) {
        for (const cl::Buffer& buffer : buffers) {
            kernel.setArg(0, buffer);
            host.queues[0].enqueueNDRangeKernel(kernel, cl::NullRange, chain_width, chain_width);
        }
    }
    for (const cl::Buffer& buffer : buffers) expect_all(host.queues[0], buffer, count * spin_rounds);
}

void stream(Host& host, cl_uint count) {
    const cl::CommandQueue& queue = host.queues[0];
    const size_t bytes = count * sizeof(float);
    const auto file_bytes = static_cast<std::streamsize>(npy_header_bytes + bytes);
    const auto file = std::make_unique_for_overwrite<char[]>(file_bytes);
    std::ifstream("in.npy", std::ios::binary).read(file.get(), file_bytes);

    const cl::Buffer x(host.context, CL_MEM_READ_WRITE, bytes);
    cl::Kernel kernel(host.program, "affine");
    kernel.setArg(0, x);
    queue.enqueueWriteBuffer(x, CL_TRUE, 0, bytes, file.get() + npy_header_bytes);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, count, group_size);
    queue.enqueueReadBuffer(x, CL_TRUE, 0, bytes, file.get() + npy_header_bytes);
    std::ofstream("out/x.npy", std::ios::binary).write(file.get(), file_bytes);
}

void frames(Host& host, cl_uint count) {
    const cl::CommandQueue& queue = host.queues[0];
    const cl::Buffer frame(host.context, CL_MEM_READ_ONLY, frame_bytes);
    const cl::Buffer result(host.context, CL_MEM_WRITE_ONLY, frame_bytes);
    cl::Kernel kernel(host.program, "smooth");
    kernel.setArg(0, frame);
    kernel.setArg(1, result);
    std::vector<uint8_t> pixels(frame_bytes);
    for (cl_uint t = 0; t < count; ++t) {
        load_frame(t, pixels.data());
        queue.enqueueWriteBuffer(frame, CL_TRUE, 0, frame_bytes, pixels.data());
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, {frame_width, frame_height}, {16, 16});
        queue.enqueueReadBuffer(result, CL_TRUE, 0, frame_bytes, pixels.data());
        save_frame(t, pixels.data(), false);
    }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    using namespace bench;
    return run({.build = build_from_source,
                .workloads = {{"launches", launches},
                              {"swap", swapping},
                              {"flag", flag},
                              {"chains", chains},
                              {"stream", stream},
                              {"frames", frames}}},
               argc, argv);
}
