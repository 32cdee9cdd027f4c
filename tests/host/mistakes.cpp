#include <csignal>

#include "host.hpp"

namespace {

std::array<int, 64> room{};

cl_int read_into_room(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t bytes = sizeof room) {
    return clEnqueueReadBuffer(queue, buffer, blocks, 0, bytes, room.data(), 0, nullptr, nullptr);
}

Scenes wrong_handles() {
    return {
        {"null",
         [](Host& host, int) {
             clEnqueueWriteBuffer(host.queue, nullptr, CL_TRUE, 0, 4, room.data(), 0, nullptr, nullptr);
         }},
        {"made_in_vain",
         [](Host& host, int) {
             cl_mem empty = clCreateBuffer(host.context, CL_MEM_COPY_HOST_PTR, 256, nullptr, nullptr);
             launch(host.queue, with(host.kernel("add"), host.counting(64), 1), 64);
             read_into_room(host.queue, empty, CL_TRUE);
         }},
        {"other_context", [](Host& host, int) { read_into_room(host.queue, Host().counting(64), CL_TRUE); }},
        {"released",
         [](Host& host, int) {
             cl_mem whole = host.counting(64);
             const cl_buffer_region region{0, 4};
             // The part keeps the memory alive, so that the driver does not crash.
             clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
             cl_kernel add = with(host.kernel("add"), whole, 1);
             clReleaseMemObject(whole);
             launch(host.queue, add, 64);
         }},
        {"crash",
         [](Host&, int) {
             // A compiler inside the driver has put in a handler of its own.
             std::signal(SIGSEGV, SIG_DFL);
             clFinish(reinterpret_cast<cl_command_queue>(room.data()));
         }},
    };
}

Scenes wrong_launches() {
    return {
        {"twin_kernel",
         [](Host& host, int) {
             with(host.kernel("add"), host.counting(64), 1);
             launch(host.queue, with(host.kernel("add"), host.counting(64)), 64);
         }},
        {"wide_value",
         [](Host& host, int) {
             launch(host.queue, with(host.kernel("add"), host.counting(64), cl_long{1}), 64);
         }},
        {"small_struct", [](Host& host, int) { with(host.kernel("values"), host.counting(8), cl_float4{}); }},
        {"int_for_float",
         [](Host& host, int number) { clSetKernelArg(host.kernel("values"), 3, sizeof number, &number); }},
        {"no_ampersand",
         [](Host& host, int) { clSetKernelArg(host.kernel("add"), 0, sizeof(void*), host.counting(64)); }},
        {"local_with_data",
         [](Host& host, int) { clSetKernelArg(host.kernel("values"), 5, sizeof room, room.data()); }},
        {"extra_argument", [](Host& host, int) { with(host.kernel("even_only"), host.counting(64), 1); }},
        {"uneven",
         [](Host& host, int) {
             const size_t items = 60;
             const size_t group = 16;
             clEnqueueNDRangeKernel(host.queue, with(host.kernel("add"), host.counting(64), 1), 1, nullptr,
                                    &items, &group, 0, nullptr, nullptr);
         }},
        {"packed_structs",
         [](Host& host, int) {
             launch(host.queue, with(host.kernel("tags"), host.counting(4 * 3), host.counting(3)), 3);
         }},
        {"never_written",
         [](Host& host, int) {
             launch(host.queue,
                    with(host.kernel("add"), clCreateBuffer(host.context, 0, 256, nullptr, nullptr), 1), 64);
         }},
        {"mapped",
         [](Host& host, int) {
             cl_mem values = host.counting(64);
             clEnqueueMapBuffer(host.queue, values, CL_TRUE, CL_MAP_READ, 0, 256, 0, nullptr, nullptr,
                                nullptr);
             launch(host.queue, with(host.kernel("add"), values, 1), 64);
         }},
    };
}

Scenes wrong_calls() {
    return {
        {"past_the_end", [](Host& host, int) { read_into_room(host.queue, host.counting(16), CL_TRUE); }},
        {"misspelt", [](Host& host, int) { with(host.kernel("adds"), host.counting(64), 1); }},
        {"bad_source",
         [](Host& host, int) {
             clCreateKernel(host.build("kernel void k(global int* a) { a[0] = b; }"), "k", nullptr);
         }},
        {"no_profiling",
         [](Host& host, int) {
             cl_event done = launch(host.queue, with(host.kernel("add"), host.counting(64), 1), 64);
             clWaitForEvents(1, &done);
             clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), room.data(), nullptr);
         }},
        {"small_answer",
         [](Host& host, int) {
             clGetDeviceInfo(host.device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(int), room.data(), nullptr);
         }},
        {"too_large",
         [](Host& host, int) {
             read_into_room(host.queue, clCreateBuffer(host.context, 0, size_t{1} << 50, nullptr, nullptr),
                            CL_TRUE);
         }},
        {"no_event",
         [](Host& host, int out_of_order) {
             cl_mem values = host.counting(64);
             cl_command_queue other =
                 host.new_queue(out_of_order != 0 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
             launch(out_of_order != 0 ? other : host.queue, with(host.kernel("add"), values, 1), 64);
             read_into_room(other, values, CL_TRUE);
             clFinish(other);
         }},
        {"pitch_in_pixels",
         [](Host& host, int) {
             const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
             const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 8, 8, 0, 0, 8};
             clCreateImage(host.context, CL_MEM_COPY_HOST_PTR, &format, &shape, room.data(), nullptr);
         }},
        {"refilled",
         [](Host& host, int) {
             for (cl_mem each : {host.counting(64), host.counting(64)}) {
                 room.fill(room[0] + 1);
                 clEnqueueWriteBuffer(host.queue, each, CL_FALSE, 0, sizeof room, room.data(), 0, nullptr,
                                      nullptr);
             }
         }},
        {"passed_on",
         [](Host& host, int) {
             cl_mem target = host.counting(128);
             read_into_room(host.queue, host.counting(64), CL_FALSE);
             clEnqueueWriteBuffer(host.queue, target, CL_FALSE, 256, sizeof room, room.data(), 0, nullptr,
                                  nullptr);
             host.show(target, 128);
         }},
        {"map_not_awaited",
         [](Host& host, int) {
             cl_mem values = host.counting(64);
             void* mapped = clEnqueueMapBuffer(host.queue, values, CL_FALSE, CL_MAP_READ, 0, 256, 0, nullptr,
                                               nullptr, nullptr);
             clEnqueueUnmapMemObject(host.queue, values, mapped, 0, nullptr, nullptr);
         }},
        {"not_awaited",
         [](Host& host, int) {
             cl_command_queue other = host.new_queue();
             cl_mem values = host.counting(64);
             read_into_room(other, values, CL_FALSE);
             clFlush(other);
             host.show(values, 64);
         }},
    };
}

}  // namespace

Scenes mistakes() {
    Scenes all = wrong_handles();
    all.merge(wrong_launches());
    all.merge(wrong_calls());
    return all;
}
