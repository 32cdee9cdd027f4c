#pragma once

#include <future>
#include <string>

#include "isolate/watch.hpp"
#include "opencl/device.hpp"

namespace clpipe {

/// `selector`, or CLPIPE_DEVICE when that is empty.
std::string live_selector(const std::string& selector);

/// Starts a driver and libclang in the background, so that the caller can parse meanwhile.
/// Only for a worker: the device is never closed, since ending the process is faster.
class LiveDevice {
public:
    explicit LiveDevice(const std::string& selector);

    /// Waits for the driver. Fails with `ExitStatus::no_device`, unless there are errors among what
    /// was `found` so far: then it reports those, since they need no device to be fixed.
    Device& get(Watch& watch, const Diagnostics& found = {}) const;

private:
    std::shared_future<Device*> device_;
};

}  // namespace clpipe
