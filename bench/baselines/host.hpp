// What the two C++ baselines share: the command line, the device, files and checks.
#pragma once

#undef CL_TARGET_OPENCL_VERSION
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

constexpr size_t group_size = 256;
constexpr size_t chain_count = 8;
constexpr size_t chain_width = 32;
constexpr cl_uint spin_rounds = 50000;
constexpr size_t frame_width = 512;
constexpr size_t frame_height = 384;
constexpr size_t frame_bytes = frame_width * frame_height * 4;
/// NumPy's header for a flat array of floats. The output has the same one as the input.
constexpr size_t npy_header_bytes = 128;

struct Host {
    cl::Device device;
    cl::Context context;
    cl::Program program;
    /// In order.
    std::vector<cl::CommandQueue> queues;
};

struct Baseline {
    std::function<cl::Program(const Host&, const std::string& source)> build;
    /// How many queues a workload needs, where that is more than one.
    std::map<std::string, size_t> queues;
    std::map<std::string, std::function<void(Host&, cl_uint count)>> workloads;
};

/// Takes `KERNELS.cl DEVICE_NAME WORKLOAD COUNT`, and prints the workload's seconds as JSON.
int run(const Baseline& baseline, int argc, char** argv);

cl::Program build_from_source(const Host& host, const std::string& source);
std::string read_text(const std::string& path);
cl::Buffer zeros(const Host& host, size_t count);
void expect_all(const cl::CommandQueue& queue, const cl::Buffer& buffer, cl_uint wanted);
/// 0 + 1 + ... + (count - 1), wrapped as on the device.
cl_uint sum_below(cl_uint count);

void load_frame(cl_uint index, void* pixels);
/// `fast` trades the size of the file for speed.
void save_frame(cl_uint index, const void* pixels, bool fast);

}  // namespace bench
