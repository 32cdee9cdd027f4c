#include "commands/shared/live_device.hpp"

#include <cstdlib>
#include <thread>

#include "frontend/reflect.hpp"

namespace clpipe {

std::string live_selector(const std::string& selector) {
    const char* preset = std::getenv("CLPIPE_DEVICE");
    return selector.empty() && preset != nullptr ? preset : selector;
}

LiveDevice::LiveDevice(const std::string& selector) {
    // Detached, so that a file with a syntax error is reported without waiting for the driver.
    std::packaged_task<Device*()> open([wanted = live_selector(selector)] { return new Device(wanted); });
    device_ = open.get_future();
    std::thread(std::move(open)).detach();
    std::thread(preload_libclang).detach();
}

Device& LiveDevice::get(Watch& watch, const Diagnostics& found) const {
    for (const Diagnostic& each : found.all()) watch.deposit(each);
    watch.doing("starting the OpenCL driver");
    try {
        return *device_.get();
    } catch (const Failure& failure) {
        if (!found.has_errors()) throw;
        Diagnostics partial = found;
        partial.not_checked("everything that needs a device, because " + failure.diagnostic().message);
        watch.diagnose(partial);
        throw AlreadyReported();
    }
}

}  // namespace clpipe
