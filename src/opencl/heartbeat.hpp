#pragma once

#include <functional>
#include <thread>

#include "opencl/device.hpp"

namespace clpipe {

/// Tells a daemon that has stalled from a kernel that takes long. It pings the device once a second, since
/// the driver's own calls would wait for ever.
class Heartbeat {
public:
    /// `silent` is called on another thread, with each further second that a ping goes unanswered.
    Heartbeat(const Device& device, std::function<void(unsigned seconds)> silent);

private:
    std::jthread thread_;
};

}  // namespace clpipe
