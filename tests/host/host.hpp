#pragma once

#include <CL/cl.h>

#include <array>
#include <map>
#include <string>
#include <vector>

// A host program for the tests of `clpipe capture`. Like many real ones, it ignores most error codes.

struct Pair {
    cl_char tag;
    cl_float3 where;
};

using Triple = std::array<size_t, 3>;

/// Each scene gets a fresh one, with the kernels of main.cpp built.
struct Host {
    Host();

    cl_command_queue new_queue(cl_command_queue_properties properties = 0) const;
    cl_program build(const char* source, const char* options = "") const;
    cl_kernel kernel(const char* name) const { return clCreateKernel(program, name, nullptr); }
    /// It holds 0, 1, 2 and so on.
    cl_mem counting(size_t count) const;
    /// Prints the sum, so that a test can see that the capture has changed nothing.
    void show(cl_mem buffer, size_t count) const;

    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;
    cl_program program = nullptr;
};

template <typename... Values>
cl_kernel with(cl_kernel kernel, const Values&... values) {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed with its own size.
    (clSetKernelArg(kernel, index++, sizeof(Values), &values), ...);
    return kernel;
}

inline cl_event launch(cl_command_queue queue, cl_kernel kernel, size_t items,
                       const std::vector<cl_event>& after = {}, size_t offset = 0) {
    cl_event done = nullptr;
    clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &items, nullptr, after.size(),
                           after.empty() ? nullptr : after.data(), &done);
    return done;
}

/// `number` is the program's second argument.
using Scenes = std::map<std::string, void (*)(Host& host, int number)>;

Scenes mistakes();
Scenes correct_programs();
void random_program(Host& host, int seed);
