#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "host.hpp"

namespace {

constexpr const char* kernels = R"(
typedef struct { char tag; float3 where; } Pair;
typedef union { int whole; short parts[6]; } Either;
kernel void add(global int* values, int amount) { values[get_global_id(0)] += amount; }
kernel void mix_in(global const int* from, global int* to, uint salt) {
  to[get_global_id(0)] = to[get_global_id(0)] * 31u + (from[get_global_id(0)] ^ salt);
}
kernel void even_only(global int* out) { out[2 * get_global_id(0)] = 7; }
kernel void tags(global const Pair* pairs, global int* out) { out[get_global_id(0)] = pairs[get_global_id(0)].tag; }
kernel void values(global float4* out, Pair pair, Either either, float odd, float2 both, local int* room, global int* none) {
  room[0] = either.parts[5] + (none == 0);
  out[0] = (float4)(pair.where, pair.tag + room[0]);
  out[1] = (float4)(1 / odd, both, 0);
}
kernel void shrink(read_only image2d_t photo, sampler_t how, write_only image2d_t small) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(small, at, read_imagef(photo, how, convert_float2(at) * 2 + 1));
}
)";

}  // namespace

Host::Host() {
    std::array<cl_platform_id, 8> platforms{};
    clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
    for (cl_platform_id platform : platforms) {
        if (platform != nullptr && device == nullptr)
            clGetDeviceIDs(platform,
                           std::getenv("ON_GPU") != nullptr ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU, 1,
                           &device, nullptr);
    }
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = new_queue();
    program = build(kernels);
}

cl_command_queue Host::new_queue(cl_command_queue_properties properties) const {
    const std::array<cl_queue_properties, 3> list{CL_QUEUE_PROPERTIES, properties, 0};
    return clCreateCommandQueueWithProperties(context, device, list.data(), nullptr);
}

cl_program Host::build(const char* source, const char* options) const {
    cl_program made = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(made, 0, nullptr, options, nullptr, nullptr);
    return made;
}

cl_mem Host::counting(size_t count) const {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), values.data(), nullptr);
}

void Host::show(cl_mem buffer, size_t count) const {
    std::vector<unsigned> values(count);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(int), values.data(), 0, nullptr, nullptr);
    std::printf("sum %u\n", std::accumulate(values.begin(), values.end(), 0U));
    std::fflush(stdout);
}

int main(int count, char** arguments) {
    Scenes scenes = mistakes();
    scenes.merge(correct_programs());
    scenes["random"] = random_program;
    if (count < 2 || !scenes.contains(arguments[1])) return 9;
    Host host;
    scenes[arguments[1]](host, count > 2 ? std::atoi(arguments[2]) : 0);
    clFinish(host.queue);
}
