#pragma once

#include <future>
#include <map>
#include <string>

#include "opencl/device.hpp"
#include "opencl/driver/opencl.hpp"
#include "opencl/driver/traits.hpp"
#include "opencl/memory/pinned.hpp"

namespace clpipe {

/// What outlives a run, because a driver takes long to make it.
struct Device::Handles {
    cl::Device device;
    DeviceProfile profile;
    DriverTraits traits;
    std::shared_future<cl::Context> coming_context;
    /// By their properties and their index.
    std::map<cl_command_queue_properties, std::map<uint32_t, cl::CommandQueue>> queues;
    PinnedPool pinned;
    /// Built programs and the answers of layout probes, by their cache keys.
    std::map<std::string, cl::Program> programs;
    std::map<std::string, std::string> layouts;

    /// Waits for it to be created.
    const cl::Context& context() const { return coming_context.get(); }
};

}  // namespace clpipe
