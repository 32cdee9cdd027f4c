#include "host.hpp"

#include <png.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

cl::Device find_device(const std::string& name) {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const cl::Platform& platform : platforms) {
        std::vector<cl::Device> devices;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        for (const cl::Device& device : devices) {
            if (device.getInfo<CL_DEVICE_NAME>().find(name) != std::string::npos) return device;
        }
    }
    throw std::runtime_error("no device is called " + name);
}

void run_workload(const Baseline& baseline, const std::vector<std::string>& arguments) {
    const std::string& workload = arguments.at(2);
    Host host;
    host.device = find_device(arguments.at(1));
    host.context = cl::Context(host.device);
    host.program = baseline.build(host, read_text(arguments.at(0)));
    const size_t queues = baseline.queues.contains(workload) ? baseline.queues.at(workload) : 1;
    while (host.queues.size() < queues) host.queues.emplace_back(host.context, host.device);

    const auto start = std::chrono::steady_clock::now();
    baseline.workloads.at(workload)(host, std::stoul(arguments.at(3)));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("{\"run_seconds\": %.6f}\n", elapsed.count());
}

void check_png(int succeeded, const png_image& image) {
    if (succeeded == 0) throw std::runtime_error(image.message);
}

}  // namespace

int run(const Baseline& baseline, int argc, char** argv) {
    try {
        run_workload(baseline, {argv + 1, argv + argc});
        return 0;
    } catch (const cl::Error& error) {
        std::fprintf(stderr, "%s failed with %d\n", error.what(), error.err());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return 1;
}

cl::Program build_from_source(const Host& host, const std::string& source) {
    cl::Program program(host.context, source);
    program.build();
    return program;
}

std::string read_text(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

cl::Buffer zeros(const Host& host, size_t count) {
    std::vector<cl_uint> values(count);
    return {host.context, CL_MEM_COPY_HOST_PTR, count * sizeof(cl_uint), values.data()};
}

void expect_all(const cl::CommandQueue& queue, const cl::Buffer& buffer, cl_uint wanted) {
    std::vector<cl_uint> values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(cl_uint));
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(cl_uint), values.data());
    if (values != std::vector<cl_uint>(values.size(), wanted)) throw std::runtime_error("wrong result");
}

cl_uint sum_below(cl_uint count) {
    return static_cast<cl_uint>(uint64_t{count} * (count - 1) / 2);
}

void load_frame(cl_uint index, void* pixels) {
    png_image image{.version = PNG_IMAGE_VERSION};
    check_png(png_image_begin_read_from_file(&image, ("in/" + std::to_string(index) + ".png").c_str()),
              image);
    if (image.width != frame_width || image.height != frame_height) throw std::runtime_error("wrong size");
    image.format = PNG_FORMAT_RGBA;
    check_png(png_image_finish_read(&image, nullptr, pixels, 0, nullptr), image);
}

void save_frame(cl_uint index, const void* pixels, bool fast) {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = frame_width,
                    .height = frame_height,
                    .format = PNG_FORMAT_RGBA,
                    .flags = fast ? PNG_IMAGE_FLAG_FAST : 0U};
    const std::string path = "out/" + std::to_string(index) + ".png";
    check_png(png_image_write_to_file(&image, path.c_str(), 0, pixels, 0, nullptr), image);
}

}  // namespace bench
