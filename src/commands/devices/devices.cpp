#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "device/profile_file.hpp"
#include "isolate/pool.hpp"
#include "opencl/device.hpp"

namespace clpipe {
namespace {

std::string device_entry(const DeviceProfile& device, size_t index, bool is_default) {
    const auto text = [&](std::string_view name) { return device.text(name).value_or("unknown"); };
    const auto number = [&](std::string_view name) { return device.number(name).value_or(0); };
    constexpr uint64_t mebibyte = uint64_t{1} << 20U;
    return printable(
        fmt::format("{}: {} ({}){}\n   {}, driver {}\n   {}\n   {}, work-groups of up to {}, {} MiB global "
                    "and {} KiB local memory\n",
                    index, device.name, text("type"), is_default ? ", the default" : "",
                    text("platform_name"), text("driver_version"), text("version"),
                    counted(number("max_compute_units"), "compute unit"), number("max_work_group_size"),
                    number("global_mem_size") / mebibyte, number("local_mem_size") / 1024));
}

/// Nothing when CLPIPE_DEVICE matches no device, which is just when the list is needed.
std::optional<size_t> default_index(const std::vector<DeviceProfile>& devices, Report& report) {
    try {
        return select_device(devices, live_selector(""));
    } catch (const Failure&) {
        if (devices.empty()) throw;
        report.inform("CLPIPE_DEVICE matches none of these devices\n");
        return std::nullopt;
    }
}

/// Makes the JSON document a profile too, so that `--profile` reads either.
void set_profile_fields(std::span<const DeviceProfile> devices, Report& report) {
    report.set_all(Json::parse(export_profiles(devices)));
}

void list_all(const std::vector<DeviceProfile>& devices, Report& report) {
    const std::optional<size_t> preset = default_index(devices, report);
    for (size_t i = 0; i < devices.size(); ++i) report.print(device_entry(devices[i], i, i == preset));
    report.set("default_device", preset);
    set_profile_fields(devices, report);
}

}  // namespace

ExitStatus show_devices(const Request& request, bool as_profile, Report& report) {
    return supervise(report, request, [&](const Request& /*sent*/, Watch& watch) {
        watch.doing("starting the OpenCL drivers");
        const std::vector<DeviceProfile> devices = list_devices();
        if (request.device.empty() && !as_profile) {
            list_all(devices, watch);
            return ExitStatus::ok;
        }
        const size_t index = select_device(devices, live_selector(request.device));
        const std::span chosen(&devices[index], 1);
        watch.print(as_profile ? export_profiles(chosen) : device_entry(devices[index], index, false));
        set_profile_fields(chosen, watch);
        return ExitStatus::ok;
    });
}

}  // namespace clpipe
