#include "execute/observers/guard_bands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/words.hpp"

namespace clpipe {

GuardBands::GuardBands(const Run& run, const Allocations& allocations, Queues& queues)
    : run_(run), allocations_(allocations), queues_(queues) {
    for (ResourceId resource; resource < run.pipeline.resources.size(); ++resource) {
        if (run.pipeline.resources[resource].image) continue;
        const std::vector<std::byte>& band = bands_.emplace(resource, make_band(resource)).first->second;
        for (const uint64_t offset : band_offsets(resource)) {
            queues_.aside([&] {
                queues_.enqueue_blocking([&](const QueueSlot& slot) {
                    slot.queue.enqueueWriteBuffer(allocations_.buffer(resource), CL_TRUE, offset, band.size(),
                                                  band.data());
                });
            });
        }
    }
}

std::array<uint64_t, 2> GuardBands::band_offsets(ResourceId resource) const {
    return {0, allocations_.band_bytes() + run_.pipeline.resources[resource].layout.bytes()};
}

/// Each buffer has bytes of its own, so that copying from one band to another shows too. Read as
/// floats they are tiny, so that adding to them shows as well.
std::vector<std::byte> GuardBands::make_band(ResourceId resource) const {
    std::minstd_rand random(resource + 1);
    std::vector<std::byte> band(allocations_.band_bytes());
    for (std::byte& each : band) each = static_cast<std::byte>(0x81 + random() % 0x1f);
    return band;
}

void GuardBands::check(const Launch& launch, const Step& step) {
    for (const Argument& argument : launch.arguments) {
        if (argument.kind != Binding::Kind::memory || !bands_.contains(argument.memory.resource)) continue;
        for (const uint64_t offset : band_offsets(argument.memory.resource)) {
            check_band(argument.memory, offset, step);
        }
    }
}

void GuardBands::check_band(const View& view, uint64_t offset, const Step& step) {
    const std::vector<std::byte>& intact = bands_.at(view.resource);
    std::vector<std::byte> band(intact.size());
    queues_.aside([&] {
        queues_.enqueue_blocking([&](const QueueSlot& slot) {
            slot.queue.enqueueReadBuffer(allocations_.buffer(view.resource), CL_TRUE, offset, band.size(),
                                         band.data());
        });
    });
    if (band == intact) return;
    const ArrayLayout& layout = run_.pipeline.resources[view.resource].layout;
    const uint64_t changed = std::ranges::mismatch(band, intact).in1 - band.begin();
    const std::string index = offset == 0
                                  ? fmt::format("-{}", divide_up(band.size() - changed, layout.type->size))
                                  : std::to_string(layout.count() + changed / layout.type->size);
    const std::string& name = run_.pipeline.resources[view.slot].name.text;
    fail(error("buffer-overrun", view.span,
               fmt::format("{} wrote {}[{}], but '{}' has {}", step_phrase(step), name, index, name,
                           counted(layout.count(), "element")))
             .note("that is the lowest index of those outside the buffer that it changed")
             .help("test the index in the kernel, or enlarge the buffer; --sanitize finds the kernel's line")
             .exits(ExitStatus::wrong_result));
}

}  // namespace clpipe
