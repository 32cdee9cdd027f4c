#include "opencl/progress.hpp"

#include <algorithm>

namespace clpipe {

std::vector<StepId> steps_in_flight(const Progress& progress, std::optional<uint32_t> device) {
    std::vector<StepId> steps;
    // A crashing kernel can overwrite this memory too, so no figure in it is trusted.
    const uint32_t devices = std::clamp<uint32_t>(progress.devices, 1, most_devices);
    for (uint32_t index = 0; index < devices * queues_each(devices); ++index) {
        if (device && index / queues_each(devices) != *device) continue;
        const Progress::Queue& queue = progress.queues[index];
        const uint64_t first = queue.finished;
        const uint64_t end = std::min<uint64_t>(queue.enqueued, first + Progress::window);
        for (uint64_t n = first; n < end; ++n) {
            const Progress::Command& command = queue.commands[n % Progress::window];
            if (progress.queues[command.blocker % most_devices].finished < command.blocked_until) break;
            const StepId step = command.step;
            if (std::ranges::find(steps, step) == steps.end()) steps.push_back(step);
            if (command.watched) break;
        }
    }
    std::ranges::sort(steps);
    return steps;
}

}  // namespace clpipe
