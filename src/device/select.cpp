#include "device/select.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

std::optional<size_t> find_device(std::span<const DeviceProfile> devices, const std::string& wanted) {
    const auto first = [&](const std::function<bool(const DeviceProfile&)>& fits) -> std::optional<size_t> {
        const auto found = std::ranges::find_if(devices, fits);
        if (found == devices.end()) return std::nullopt;
        return found - devices.begin();
    };
    const auto holds = [&](const std::optional<std::string>& name) {
        return name && lower_case(*name).find(wanted) != std::string::npos;
    };
    if (wanted.empty()) return first([](const auto& each) { return each.text("type") == "gpu"; }).value_or(0);
    // A longer number is part of a name, as in "3090".
    if (wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos) {
        const size_t index = std::stoul(wanted);
        return index < devices.size() ? std::optional(index) : std::nullopt;
    }
    if (const auto found = first([&](const auto& each) { return each.text("type") == wanted; })) return found;
    if (const auto found = first([&](const auto& each) { return lower_case(each.name) == wanted; }))
        return found;
    if (wanted == "gpu" || wanted == "cpu") return std::nullopt;
    if (const auto found =
            first([&](const auto& each) { return holds(each.name) || holds(each.text("name")); })) {
        return found;
    }
    // The version is where "Portable Computing Language" calls itself PoCL.
    return first([&](const auto& each) {
        return holds(each.text("platform_name")) || holds(each.text("platform_version")) ||
               holds(each.text("vendor"));
    });
}

std::string device_line(const DeviceProfile& device, size_t index) {
    std::vector<std::string> details;
    for (const char* property : {"type", "platform_name"}) {
        if (const auto detail = device.text(property)) details.push_back(*detail);
    }
    return fmt::format("device {} is {}", index, device.name) +
           (details.empty() ? "" : fmt::format(" ({})", fmt::join(details, ", ")));
}

}  // namespace

size_t select_device(std::span<const DeviceProfile> devices, std::string_view selector) {
    if (devices.empty()) {
        fail(error("no-device", {}, "no OpenCL device was found")
                 .help("install a driver, such as PoCL for the CPU (the package pocl-opencl-icd)")
                 .help("or check without a device: `clpipe validate FILE --profile nvidia-h100`")
                 .exits(ExitStatus::no_device));
    }
    if (const auto found = find_device(devices, lower_case(trimmed(selector)))) return *found;
    Diagnostic problem = error("no-device", {}, fmt::format("no device matches '{}'", selector));
    for (size_t i = 0; i < devices.size(); ++i) problem.note(device_line(devices[i], i));
    fail(problem.help("give --device an index, a type such as gpu or cpu, or part of a name")
             .exits(ExitStatus::no_device));
}

}  // namespace clpipe
