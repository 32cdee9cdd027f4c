#include "opencl/memory/simulator.hpp"

namespace clpipe {
namespace {

constexpr const char* simulator_kernels = R"(
kernel void where(global char* buffer, global ulong* address) { *address = (size_t)buffer; }

kernel void move(global const char* from, ulong skipped, global char* to, ulong start, ulong bytes,
                 ulong size, ulong stride) {
    for (ulong done = 0; done < bytes; done += size, start += stride)
        for (ulong i = 0; i < size; ++i) to[start + i] = from[skipped + done + i];
})";

}  // namespace

Simulator::Simulator(const Allocations& allocations)
    : allocations_(allocations),
      program_(allocations.device().context(), std::string(simulator_kernels), true),
      queue_(allocations.device().context(), allocations.device().device),
      addresses_(allocations.pipeline().resources.size()) {
    for (ResourceId id; id < addresses_.size(); ++id) {
        if (allocations.pipeline().resources[id].image) continue;
        // An empty write empties the record, and the next launch then makes a new one.
        const char nothing = 0;
        queue_.enqueueWriteBuffer(allocations.buffer(id), CL_TRUE, 0, 0, &nothing);
        addresses_[id] = ask_address(allocations.buffer(id));
    }
}

uint64_t Simulator::ask_address(const cl::Buffer& buffer) {
    cl_ulong address = 0;
    const cl::Buffer answer(allocations_.device().context(), CL_MEM_WRITE_ONLY, sizeof address);
    cl::Kernel kernel(program_, "where");
    kernel.setArg(0, buffer);
    kernel.setArg(1, answer);
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
    queue_.enqueueReadBuffer(answer, CL_TRUE, 0, sizeof address, &address);
    return address;
}

void Simulator::write_part(const View& target, const HostArray& data) {
    if (data.bytes().empty()) return;
    const cl::Buffer staged(allocations_.device().context(), CL_MEM_COPY_HOST_PTR, data.bytes().size(),
                            data.data());
    const uint64_t size = data.layout.type->size;
    const uint64_t stride = allocations_.resource(target).layout.type->size;
    const uint64_t offset = target.member ? target.member->offset : 0;
    cl::Kernel kernel(program_, "move");
    kernel.setArg(0, staged);
    kernel.setArg(2, allocations_.buffer(target.resource));
    kernel.setArg(5, cl_ulong{size});
    kernel.setArg(6, cl_ulong{stride});
    cl_ulong skipped = 0;
    for (const Range& elements : target.region.runs()) {
        kernel.setArg(1, skipped);
        kernel.setArg(3, cl_ulong{elements.begin * stride + offset});
        kernel.setArg(4, cl_ulong{elements.size() * size});
        queue_.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
        skipped += elements.size() * size;
    }
    queue_.finish();
}

}  // namespace clpipe
