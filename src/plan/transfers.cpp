#include "plan/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace clpipe {

std::vector<Delivery> deliveries_in(const Route& route, const Pipeline& pipeline) {
    constexpr size_t most_named = 4;
    std::vector<Delivery> deliveries;
    std::vector<std::vector<std::string>> pieces;
    for (const DeviceTask& task : route.tasks) {
        if (task.kind != DeviceTask::Kind::send) continue;
        const std::optional<uint32_t>& from = task.parcel->from;
        const std::string title =
            fmt::format("transfer {} from {} to {}", pipeline.resources[task.view.resource].name.text,
                        from ? pipeline.devices[*from].name : "the host", pipeline.devices[task.device].name);
        const size_t index = std::ranges::find(deliveries, title, &Delivery::title) - deliveries.begin();
        if (index == deliveries.size()) {
            deliveries.push_back({title, {from, task.device}, task.view.resource, "", task.reason});
            pieces.emplace_back();
        }
        deliveries[index].transfer.bytes += bytes_of(task.view, pipeline);
        pieces[index].push_back(to_string(task.view, pipeline));
    }
    for (size_t i = 0; i < deliveries.size(); ++i) deliveries[i].data = short_listing(pieces[i], most_named);
    return deliveries;
}

std::string placement_text(const Command& command, const Route& route, const Pipeline& pipeline) {
    std::vector<std::string> places;
    for (const DeviceTask& task : route.tasks) {
        // The transfers of a command are nodes of their own, but the host's reads are not.
        if (task.parcel && command.stays_on_device() && !std::holds_alternative<Fill>(command.work)) continue;
        std::string place = pipeline.devices[task.device].name;
        if (task.kind == DeviceTask::Kind::launch && command.step->devices.size() > 1)
            place += fmt::format(" {}:{}", task.items.begin, task.items.end);
        if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
    return places.empty() ? "none, the data is on the host" : fmt::format("{}", fmt::join(places, ", "));
}

}  // namespace clpipe
