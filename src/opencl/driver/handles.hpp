#pragma once

#include <future>
#include <map>
#include <string>

#include "opencl/device.hpp"
#include "opencl/device_memory.hpp"
#include "opencl/driver/opencl.hpp"
#include "opencl/memory/pinned.hpp"

namespace clpipe {

/// The ways in which drivers have to be treated differently. Only `Device` looks at a driver's name.
struct DriverTraits {
    /// Buffers are host memory, so mapping one costs nothing and any staging is a wasted copy.
    bool maps_for_free = false;
    /// Otherwise it gets one call at a time, and each command ends before the next begins.
    bool is_thread_safe = true;
    /// It records which bytes are initialised, and `Transfers` has to keep that record true.
    bool tracks_initialisation = false;
    bool loads_binaries = true;
    /// One kernel may run over two different ranges at once. PoCL before 7 aborts then, since it confuses
    /// the versions that it has compiled for them.
    bool overlaps_ranges = true;
    /// It compiles every kernel of a program, used or not, when it is asked for the binary.
    bool compiles_on_export = false;
    /// A daemon of PoCL-Remote runs it. If that dies, its events claim success.
    bool is_remote = false;
    /// Comes before the options of each program.
    std::string build_options;
};

using SharedContext = std::shared_ptr<const std::shared_future<cl::Context>>;

/// What outlives a run, because a driver takes long to make it.
struct Device::Handles {
    cl::Device device;
    DeviceProfile profile;
    DriverTraits traits;
    uint32_t index = 0;
    std::optional<uint32_t> daemon;
    SharedContext coming_context;
    /// By their properties and their index.
    std::map<cl_command_queue_properties, std::map<uint32_t, cl::CommandQueue>> queues;
    PinnedPool pinned;
    /// Built programs and the answers of layout probes, by their cache keys.
    std::map<std::string, cl::Program> programs;
    std::map<std::string, std::string> layouts;

    /// Waits for it to be created.
    const cl::Context& context() const { return coming_context->get(); }
};

// NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
struct DeviceMemory::Handles {
    /// Keeps it the one that later pipelines share.
    SharedContext context;
    /// Of a 1d_buffer image too.
    cl::Buffer buffer;
    cl::Image2D image;
};

}  // namespace clpipe
