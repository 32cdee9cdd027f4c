#pragma once

#include <future>
#include <string>

#include "job/watch.hpp"
#include "runtime/device.hpp"

namespace clpipe {

/// Starts a driver and libclang in the background, so that the caller can parse meanwhile.
/// Only for a worker: the device is never closed, since ending the process is faster.
class LiveDevice {
public:
    explicit LiveDevice(const std::string& selector);

    /// Waits for the driver. Fails with `ExitStatus::no_device`.
    Device& get(Watch& watch) const;

private:
    std::shared_future<Device*> device_;
};

}  // namespace clpipe
