#include "runtime/debug/address_probe.hpp"

namespace clpipe {

uint64_t AddressProbe::address_of(ResourceId buffer) {
    if (const auto known = known_.find(buffer); known != known_.end()) return known->second;
    const cl::Context& context = run_.device.context();
    if (program_() == nullptr) {
        const std::string source = "kernel void where(global char* p, global ulong* at) { *at = (size_t)p; }";
        program_ = cl::Program(context, source, true);
    }
    cl_ulong address = 0;
    const cl::Buffer answer(context, CL_MEM_WRITE_ONLY, sizeof address);
    cl::Kernel kernel(program_, "where");
    kernel.setArg(0, allocations_.object(buffer));
    kernel.setArg(1, answer);
    const cl::CommandQueue queue(context, run_.device.device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
    queue.enqueueReadBuffer(answer, CL_TRUE, 0, sizeof address, &address);
    return known_[buffer] = address;
}

}  // namespace clpipe
