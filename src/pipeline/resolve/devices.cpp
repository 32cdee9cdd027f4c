// Which devices a step runs on, and which readings of the sources those need.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/resolve/call.hpp"

namespace clpipe {
namespace {

/// The devices are those of the outermost file. Any other name of a called file stands for `otherwise`.
std::vector<Share> shares_named(const std::string& name, const Calls& calls, std::vector<Share> otherwise) {
    const auto found = std::ranges::find(calls.devices, name, &NamedDevice::name);
    if (found != calls.devices.end()) return {{static_cast<uint32_t>(found - calls.devices.begin())}};
    if (otherwise.empty()) otherwise.emplace_back();
    return otherwise;
}

std::string declared_device(const Template& text, Resolver& resolver) {
    std::string name = resolver.constant_text(text).text;
    std::vector<std::string> declared;
    for (const DeviceDecl& each : resolver.document.devices) declared.push_back(each.name.text);
    if (std::ranges::count(declared, name) > 0) return name;
    Diagnostic unknown = error("unknown-device", text.span, fmt::format("`devices` has no name '{}'", name));
    fail(declared.empty()
             ? unknown.help("name the devices at the top, as in `devices: {left: 0, right: gpu}`")
             : unknown.suggest(name, declared));
}

double weight_of(const ShareDecl& share, Resolver& resolver) {
    if (!share.weight) return 1;
    const Value value = resolver.constant(share.weight);
    // Only a property that the profile lacks is unknown here.
    const double weight = value.known() ? to_real(value, share.weight->span) : 1;
    if (weight >= 0 && std::isfinite(weight)) return weight;
    fail(
        error("invalid-value", share.weight->span, fmt::format("a device cannot have a weight of {}", weight))
            .help("give a number above 0, or 0 to leave the device out"));
}

}  // namespace

std::vector<Share> first_devices(const Document& document, const Calls& calls,
                                 const std::vector<Share>& of_call) {
    if (!of_call.empty() || calls.chain.empty() || calls.devices.empty() || document.devices.empty())
        return of_call;
    return shares_named(document.devices.front().name.text, calls, {});
}

std::vector<Share> resolve_shares(const std::vector<ShareDecl>& shares, const std::vector<Share>& inherited,
                                  Resolver& resolver) {
    if (shares.empty()) return inherited;
    std::vector<Share> resolved;
    std::vector<std::string> names;
    for (const ShareDecl& share : shares) {
        const std::string& name = names.emplace_back(declared_device(share.device, resolver));
        if (std::ranges::count(names, name) > 1) {
            fail(error("duplicate-name", share.device.span, fmt::format("`device` has '{}' twice", name))
                     .help("to give it more of the launch, write weights, as in {left: 2, right: 1}"));
        }
        const double weight = weight_of(share, resolver);
        if (weight == 0) continue;
        for (const Share& each : shares_named(name, resolver.calls, resolver.default_devices)) {
            auto known = std::ranges::find(resolved, each.device, &Share::device);
            if (known == resolved.end()) known = resolved.insert(known, {each.device, 0});
            known->weight += weight * each.weight;
        }
    }
    if (resolved.empty()) {
        fail(error("invalid-value", shares.front().weight->span, "every device has a weight of 0")
                 .help("give one of them a number above 0"));
    }
    return resolver.calls.devices.empty() ? std::vector<Share>() : resolved;
}

const DeviceProfile& Resolver::device() const {
    return calls.devices.empty() ? only_device_ : calls.devices[current_device].profile;
}

void Resolver::settle_programs() {
    for (const auto& [declaration, readings] : readings_) {
        if (readings.size() < 2) continue;
        std::vector<Kernel> launched;
        for (const Kernel& kernel : pipeline.kernels) {
            if (std::ranges::count(readings, kernel.program) > 0) launched.push_back(kernel);
        }
        for (const uint32_t reading : readings) {
            const bool is_needed = launched.empty()
                                       ? reading == declaration
                                       : std::ranges::count(launched, reading, &Kernel::program) > 0;
            if (!is_needed) pipeline.programs[reading].info = nullptr;
        }
        const auto writer = std::ranges::find_if(
            launched, [](const Kernel& kernel) { return kernel.info->may_write_variables; });
        const auto elsewhere = std::ranges::find_if(launched, [&](const Kernel& kernel) {
            return writer != launched.end() && kernel.program != writer->program &&
                   (kernel.info->may_read_variables || kernel.info->may_write_variables);
        });
        if (elsewhere == launched.end()) continue;
        const auto device_name = [&](const Kernel& kernel) {
            return calls.devices[pipeline.programs[kernel.program].device].name;
        };
        diagnostics.add(
            error(
                "unsafe-split", writer->info->span,
                fmt::format("'{}' may write the variables of its program on '{}', but '{}' uses them on '{}'",
                            writer->info->name, device_name(*writer), elsewhere->info->name,
                            device_name(*elsewhere)))
                .note("each device has its own copy of such variables, and they do not move")
                .help("keep the data in a buffer, or run these kernels on one device"));
    }
}

}  // namespace clpipe
