#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "host.hpp"

namespace {

void passes(Host& host, int count) {
    cl_mem now = host.counting(64);
    cl_mem next = host.counting(64);
    cl_kernel mix = host.kernel("mix_in");
    for (int pass = 0; pass < count; ++pass) {
        clReleaseEvent(launch(host.queue, with(mix, now, next, 3 * pass), 64));
        std::swap(now, next);
    }
    launch(host.queue, with(host.kernel("add"), now, 5), 64);
    host.show(now, 64);
}

void temporaries(Host& host, int count) {
    for (int pass = 0; pass < count; ++pass) {
        cl_mem values = host.counting(64);
        launch(host.queue, with(host.kernel("add"), values, 1 << pass), 64);
        host.show(values, 64);
        clReleaseMemObject(values);
    }
}

void kinds_of_values(Host& host, int /*number*/) {
    cl_mem out = clCreateBuffer(host.context, CL_MEM_WRITE_ONLY, 2 * sizeof(cl_float4), nullptr, nullptr);
    const std::array<cl_short, 6> either{1, 2, 3, 4, 5, -6};
    cl_kernel kernel = with(host.kernel("values"), out, Pair{-3, {{0.1F, 1e-40F, 3e38F}}}, either, -0.0F,
                            cl_float2{{1.5F, -2}});
    clSetKernelArg(kernel, 5, 16, nullptr);
    clSetKernelArg(kernel, 6, sizeof(void*), nullptr);
    launch(host.queue, kernel, 1);
    host.show(out, 8);

    std::vector<Pair> pairs(16);
    for (Pair& each : pairs) each.tag = static_cast<cl_char>(&each - pairs.data());
    cl_mem tags = host.counting(16);
    launch(host.queue,
           with(host.kernel("tags"),
                clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 16 * sizeof(Pair), pairs.data(), nullptr),
                tags),
           16);
    host.show(tags, 16);
}

void partly_written(Host& host, int /*number*/) {
    // Its old contents are what a new buffer of that size is likely to get.
    clReleaseMemObject(host.counting(64));
    cl_mem out = clCreateBuffer(host.context, 0, 256, nullptr, nullptr);
    launch(host.queue, with(host.kernel("even_only"), out), 32);
    std::array<int, 64> all{};
    clEnqueueReadBuffer(host.queue, out, CL_TRUE, 0, sizeof all, all.data(), 0, nullptr, nullptr);
}

void images(Host& host, int /*number*/) {
    const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
    constexpr size_t padded_row = 80;
    std::vector<unsigned char> pixels(padded_row * 8);
    std::iota(pixels.begin(), pixels.end(), 0);
    const cl_image_desc large{CL_MEM_OBJECT_IMAGE2D, 16, 8, 0, 0, padded_row};
    const cl_image_desc half{CL_MEM_OBJECT_IMAGE2D, 8, 4};
    cl_mem photo = clCreateImage(host.context, CL_MEM_COPY_HOST_PTR, &format, &large, pixels.data(), nullptr);
    cl_mem small = clCreateImage(host.context, 0, &format, &half, nullptr, nullptr);
    const cl_float4 colour{{0.25F, 0.5F, 0.75F, 1}};
    const Triple inside{2, 1, 0};
    const Triple patch{4, 2, 1};
    const Triple corner{};
    const Triple all{8, 4, 1};
    clEnqueueFillImage(host.queue, photo, &colour, inside.data(), patch.data(), 0, nullptr, nullptr);
    clEnqueueWriteImage(host.queue, photo, CL_FALSE, corner.data(), patch.data(), padded_row, 0, &pixels[7],
                        0, nullptr, nullptr);
    const std::array<cl_sampler_properties, 5> how{CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE,
                                                   CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
    cl_kernel shrink = with(host.kernel("shrink"), photo,
                            clCreateSamplerWithProperties(host.context, how.data(), nullptr), small);
    clEnqueueNDRangeKernel(host.queue, shrink, 2, nullptr, all.data(), nullptr, 0, nullptr, nullptr);
    clEnqueueCopyImage(host.queue, photo, small, inside.data(), inside.data(), patch.data(), 0, nullptr,
                       nullptr);
    size_t pitch = 0;
    void* mapped = clEnqueueMapImage(host.queue, small, CL_TRUE, CL_MAP_READ, inside.data(), patch.data(),
                                     &pitch, nullptr, 0, nullptr, nullptr, nullptr);
    clEnqueueUnmapMemObject(host.queue, small, mapped, 0, nullptr, nullptr);
    cl_mem flat = host.counting(40);
    clEnqueueCopyImageToBuffer(host.queue, small, flat, corner.data(), all.data(), 16, 0, nullptr, nullptr);
    launch(host.queue, with(host.kernel("add"), flat, 1), 40);
    clEnqueueCopyBufferToImage(host.queue, flat, small, 0, inside.data(), patch.data(), 0, nullptr, nullptr);
    clEnqueueReadImage(host.queue, small, CL_TRUE, corner.data(), all.data(), padded_row, 0, pixels.data(), 0,
                       nullptr, nullptr);
    host.show(flat, 40);
}

void linked(Host& host, int /*number*/) {
    const auto from = [&](const char* text) {
        return clCreateProgramWithSource(host.context, 1, &text, nullptr, nullptr);
    };
    cl_program header = from("#pragma once\nint scaled(int x);\n");
    const char* name = "parts/scaled.h";
    const std::array parts{from("#include \"parts/scaled.h\"\nint scaled(int x) { return x * STEP; }"),
                           from("#include \"parts/scaled.h\"\nkernel void use(global int* a) { "
                                "a[get_global_id(0)] = scaled(a[get_global_id(0)]) + STEP; }")};
    clCompileProgram(parts[0], 0, nullptr, "-DSTEP=3", 1, &header, &name, nullptr, nullptr);
    clCompileProgram(parts[1], 0, nullptr, "-D STEP=5", 1, &header, &name, nullptr, nullptr);
    cl_program whole =
        clLinkProgram(host.context, 0, nullptr, "", 2, parts.data(), nullptr, nullptr, nullptr);
    cl_mem values = host.counting(64);
    launch(host.queue, with(clCreateKernel(whole, "use", nullptr), values), 64);
    host.show(values, 64);
}

/// With a `number`, the binary is one that this process was not seen to fetch.
void from_binary(Host& host, int number) {
    size_t bytes = 0;
    clGetProgramInfo(host.program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, nullptr);
    std::vector<unsigned char> binary(bytes + 1);
    const unsigned char* start = binary.data();
    clGetProgramInfo(host.program, CL_PROGRAM_BINARIES, sizeof start, &start, nullptr);
    bytes += number;
    host.program = clCreateProgramWithBinary(host.context, 1, &host.device, &bytes, &start, nullptr, nullptr);
    clBuildProgram(host.program, 0, nullptr, "", nullptr, nullptr);
    passes(host, 0);
}

void shared_memory(Host& host, int /*number*/) {
    auto* values = static_cast<int*>(clSVMAlloc(host.context, CL_MEM_READ_WRITE, 256, 0));
    std::fill_n(values, 64, 2);
    cl_mem out = host.counting(64);
    cl_kernel mix = with(host.kernel("mix_in"), out, out, 1);
    clSetKernelArgSVMPointer(mix, 0, values);
    launch(host.queue, mix, 64);
    host.show(out, 64);
    passes(host, 0);
}

void probing(Host& host, int /*number*/) {
    clGetDeviceIDs(nullptr, CL_DEVICE_TYPE_ACCELERATOR, 1, &host.device, nullptr);
    clCreateContextFromType(nullptr, CL_DEVICE_TYPE_ACCELERATOR, nullptr, nullptr, nullptr);
    int vendor_figure = 0;
    clGetDeviceInfo(host.device, 0x4321, sizeof vendor_figure, &vendor_figure, nullptr);
    for (size_t bytes = size_t{1} << 60; clCreateBuffer(host.context, 0, bytes, nullptr, nullptr) == nullptr;)
        bytes >>= 10;
    Host other;
    passes(other, 0);
}

/// Every way to order two queues, and two halves of a buffer that need no order.
void ordered(Host& host, int /*number*/) {
    cl_command_queue other = host.new_queue();
    cl_command_queue loose = host.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem values = host.counting(64);
    cl_kernel add = with(host.kernel("add"), values, 1);
    cl_event done = launch(host.queue, add, 64);
    clFlush(host.queue);
    done = launch(other, add, 64, {done});
    clFlush(other);
    for (cl_int state = CL_QUEUED; state != CL_COMPLETE;)
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
    launch(loose, add, 32);
    launch(loose, add, 32, {}, 32);
    clEnqueueBarrierWithWaitList(loose, 0, nullptr, nullptr);
    launch(loose, add, 64);
    clEnqueueMarkerWithWaitList(loose, 0, nullptr, &done);
    clWaitForEvents(1, &done);
    launch(other, add, 64);
    clFinish(other);

    // The memory is gone before the program makes another call.
    struct Waiting {
        std::vector<int> results = std::vector<int>(64);
        std::atomic<bool> is_told = false;
    } waiting;
    clEnqueueReadBuffer(other, values, CL_FALSE, 0, 256, waiting.results.data(), 0, nullptr, &done);
    const auto forget = [](cl_event, cl_int, void* data) {
        std::ranges::fill(static_cast<Waiting*>(data)->results, 0);
        static_cast<Waiting*>(data)->is_told = true;
    };
    clSetEventCallback(done, CL_COMPLETE, forget, &waiting);
    clFlush(other);
    while (!waiting.is_told) std::this_thread::yield();
    host.show(values, 64);
}

/// The launch that is enqueued first runs last.
void held_back(Host& host, int /*number*/) {
    cl_mem values = host.counting(64);
    cl_event gate = clCreateUserEvent(host.context, nullptr);
    cl_command_queue other = host.new_queue();
    launch(other, with(host.kernel("mix_in"), host.counting(64), values, 1), 64, {gate});
    launch(host.queue, with(host.kernel("add"), values, 1), 64);
    clFinish(host.queue);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(other);
    host.show(values, 64);
}

void nested(Host& host, int /*number*/) {
    cl_mem values = host.counting(64);
    cl_kernel add = host.kernel("add");
    cl_kernel mix = host.kernel("mix_in");
    for (int round = 0; round < 10; ++round) {
        for (int pass = 0; pass < 5; ++pass)
            launch(host.queue, with(add, values, 100 * round - pass), 64 - pass * pass);
        launch(host.queue, with(mix, values, values, round), 64);
    }
    host.show(values, 64);
}

void threads(Host& host, int count) {
    std::array<std::jthread, 4> all;
    for (std::jthread& each : all) {
        each = std::jthread([own = host, count]() mutable {
            own.queue = own.new_queue();
            passes(own, count);
        });
    }
}

}  // namespace

Scenes correct_programs() {
    return {{"passes", passes},          {"temporaries", temporaries},
            {"values", kinds_of_values}, {"partly_written", partly_written},
            {"images", images},          {"linked", linked},
            {"binary", from_binary},     {"shared", shared_memory},
            {"probing", probing},        {"ordered", ordered},
            {"threads", threads},        {"held_back", held_back},
            {"nested", nested}};
}
