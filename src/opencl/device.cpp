#include "opencl/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/catalog.hpp"
#include "opencl/driver/discover.hpp"
#include "opencl/driver/handles.hpp"
#include "opencl/remote.hpp"

namespace clpipe {
namespace {

FoundDevices find_live_devices() {
    // Drivers start at the first call, and not all of them expect two at once.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    const RemoteThreadsOnOneCore together;
    return calling_driver("listing the devices", {}, discover_devices);
}

cl::Context open_context(const cl::Device& device, const std::string& name) {
    return calling_driver("opening " + name, {}, [&] { return cl::Context(device); });
}

/// Memory can pass between pipelines only within one context.
SharedContext shared_context(const Device::Handles& device) {
    static std::mutex mutex;
    static std::map<cl_device_id, SharedContext::weak_type> contexts;
    const std::lock_guard lock(mutex);
    if (SharedContext known = contexts[device.device()].lock()) return known;
    const auto when = device.traits.is_thread_safe ? std::launch::async : std::launch::deferred;
    auto made = std::make_shared<SharedContext::element_type>(
        std::async(when, open_context, device.device, device.profile.name));
    contexts[device.device()] = made;
    return made;
}

std::vector<SupportedFormats> ask_image_formats(const cl::Context& context, const DeviceProfile& profile) {
    return calling_driver("listing the image formats of " + profile.name, {},
                          [&] { return supported_formats(context, profile); });
}

DriverTraits traits_of(const DeviceProfile& device, uint32_t index) {
    const char* staged = std::getenv("CLPIPE_STAGED_TRANSFERS");
    DriverTraits traits;
    traits.is_remote = is_remote(device);
    traits.maps_for_free =
        device.text("type") == "cpu" && !traits.is_remote && (staged == nullptr || *staged == '\0');
    if (device.text("platform_name") == "Portable Computing Language") {
        traits.compiles_on_export = true;
        traits.overlaps_ranges =
            std::strtol(device.text("driver_version").value_or("").c_str(), nullptr, 10) >= 7;
    }
    // PoCL needs this again when it loads a binary.
    traits.build_options = "-cl-kernel-arg-info ";
    // Such a PoCL also confuses the builds of one source for two devices, unless their options differ.
    if (!traits.overlaps_ranges && index > 0)
        traits.build_options += fmt::format("-DCLPIPE_DEVICE_{} ", index);
    if (device.text("platform_name") == "Oclgrind") {
        traits.is_thread_safe = false;
        traits.tracks_initialisation = true;
        // Its findings quote the source.
        traits.loads_binaries = false;
        // It cannot run some optimised code, such as `i / w` beside `i % w`, and computes some wrongly.
        traits.build_options += "-cl-opt-disable ";
    }
    return traits;
}

std::string first_paragraph(std::string_view text) {
    std::string paragraph(text.substr(0, text.find("\n\n")));
    std::replace(paragraph.begin(), paragraph.end(), '\n', ' ');
    return paragraph;
}

}  // namespace

Diagnostic driver_error(const std::string& what, int status, const Span& span) {
    const CatalogEntry* entry = find_in_catalog(std::to_string(status));
    const std::string name = entry != nullptr ? std::string(entry->heading)
                                              : fmt::format("an error of this driver's own ({})", status);
    Diagnostic problem =
        error("driver-error", span, fmt::format("{} with {}", what, name)).exits(ExitStatus::broken);
    if (entry == nullptr) {
        return problem.note("such errors mostly follow a kernel that accessed memory out of bounds")
            .help("look for that with --guard or --sanitize");
    }
    return problem.note(first_paragraph(entry->text))
        .help(fmt::format("`clpipe explain {}` lists what causes this error", status));
}

Diagnostic DriverError::describe(const std::string& subject) const {
    return driver_error(fmt::format("{}: {} failed", subject, call_), status_, span_);
}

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

Device::Device(const std::string& selector, void* context, uint32_t index)
    : handles_(std::make_unique<Handles>()) {
    cl::Context given;
    FoundDevices found =
        context == nullptr ? find_live_devices() : calling_driver("using the given context", {}, [&] {
            given = cl::Context(static_cast<cl_context>(context), true);
            return devices_in(given);
        });
    const size_t chosen = select_device(found.profiles, selector);
    handles_->device = found.devices[chosen];
    handles_->profile = std::move(found.profiles[chosen]);
    handles_->traits = traits_of(handles_->profile, index);
    handles_->index = index;
    if (handles_->traits.is_remote)
        handles_->daemon = std::ranges::count_if(std::span(found.profiles).first(chosen), is_remote);
    if (context == nullptr) {
        handles_->coming_context = shared_context(*handles_);
        return;
    }
    // A program would have a binary for each device.
    handles_->traits.loads_binaries &= found.devices.size() == 1;
    handles_->coming_context = std::make_shared<SharedContext::element_type>(
        std::async(std::launch::deferred, [given] { return given; }));
}

Device::~Device() = default;

const DeviceProfile& Device::profile() const {
    return handles_->profile;
}

uint32_t Device::index() const {
    return handles_->index;
}

std::optional<uint32_t> Device::daemon() const {
    return handles_->daemon;
}

bool Device::is_lost() const {
    cl_bool is_available = CL_TRUE;
    clGetDeviceInfo(handles_->device(), CL_DEVICE_AVAILABLE, sizeof is_available, &is_available, nullptr);
    return is_available == CL_FALSE;
}

Diagnostic Device::lost(const std::string& what) const {
    Diagnostic problem = error("device-lost", {}, "the device " + what).exits(ExitStatus::broken);
    const char* address = handles_->daemon ? daemon_address(*handles_->daemon) : nullptr;
    if (address == nullptr) return problem.help("look at its driver's log");
    return problem.note(fmt::format("its daemon is at {}", address))
        .help("look at that daemon's log and at the network, and start it again");
}

bool Device::has_timer() const {
    return profile().number("profiling_timer_resolution") != 0U;
}

bool Device::tracks_initialisation() const {
    return handles_->traits.tracks_initialisation;
}

std::mutex* Device::exclusive_use() const {
    static std::mutex mutex;
    return handles_->traits.is_thread_safe && handles_->traits.overlaps_ranges ? nullptr : &mutex;
}

void Device::query_image_formats() {
    DeviceProfile& profile = handles_->profile;
    if (profile.image_formats.empty())
        profile.image_formats = ask_image_formats(handles_->context(), profile);
}

}  // namespace clpipe
