#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "opencl/device.hpp"

namespace clpipe {

/// Tells a daemon that has stalled from a kernel that takes long, since the driver's own calls would wait for
/// ever. Once a second it makes a call that a daemon answers even while a kernel runs.
class Heartbeat {
public:
    /// Another thread calls `beat` each second, with the seconds for which there has been no answer.
    Heartbeat(const Device& device, std::function<void(unsigned silent_seconds)> beat);

private:
    std::atomic<bool> has_answered_ = true;
    std::jthread asker_;
    std::jthread counter_;
};

}  // namespace clpipe
