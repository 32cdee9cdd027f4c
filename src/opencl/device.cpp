#include "opencl/device.hpp"

#include "device/select.hpp"
#include "opencl/driver/discover.hpp"
#include "opencl/driver/errors.hpp"
#include "opencl/driver/handles.hpp"

namespace clpipe {
namespace {

FoundDevices find_live_devices() {
    return calling_driver("listing the devices", {}, discover_devices);
}

cl::Context open_context(const cl::Device& device, const std::string& name) {
    return calling_driver("opening " + name, {}, [&] { return cl::Context(device); });
}

std::vector<SupportedFormats> ask_image_formats(const cl::Context& context, const DeviceProfile& profile) {
    return calling_driver("listing the image formats of " + profile.name, {},
                          [&] { return supported_formats(context, profile); });
}

}  // namespace

std::vector<DeviceProfile> list_devices() {
    FoundDevices found = find_live_devices();
    for (size_t i = 0; i < found.devices.size(); ++i) {
        DeviceProfile& profile = found.profiles[i];
        // A device that is busy or broken is still listed, with its formats unknown.
        Diagnostics().attempt([&] {
            profile.image_formats = ask_image_formats(open_context(found.devices[i], profile.name), profile);
        });
    }
    return found.profiles;
}

Device::Device(const std::string& selector) : handles_(std::make_unique<Handles>()) {
    FoundDevices found = find_live_devices();
    const size_t chosen = select_device(found.profiles, selector);
    handles_->device = found.devices[chosen];
    handles_->profile = std::move(found.profiles[chosen]);
    handles_->traits = traits_of(handles_->profile);
    handles_->coming_context =
        std::async(handles_->traits.is_simulator ? std::launch::deferred : std::launch::async, open_context,
                   handles_->device, handles_->profile.name);
}

Device::~Device() = default;

const DeviceProfile& Device::profile() const {
    return handles_->profile;
}

void Device::query_image_formats() {
    DeviceProfile& profile = handles_->profile;
    if (profile.image_formats.empty())
        profile.image_formats = ask_image_formats(handles_->context(), profile);
}

}  // namespace clpipe
