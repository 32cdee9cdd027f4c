#include "execute/host/backlog.hpp"

namespace clpipe {

Backlog::Backlog(Run& run, Performer& performer, Workers& workers)
    : run_(run), performer_(performer), workers_(workers) {}

void Backlog::add(const Command& command, const Placement& placement, Payload payload, StepPass origin) {
    entries_.push_back({command, placement, std::move(payload), std::move(origin)});
    advance();
}

void Backlog::add_load(const Command& command, const Placement& placement, Payload payload, StepPass origin) {
    const View& target = std::get<Fill>(command.work).target;
    const HostArray data = HostArray::allocate(layout_of(target, run_.pipeline));
    const std::string& name = run_.pipeline.resources[target.slot].name.text;
    auto loaded =
        workers_.submit([&timeline = run_.timeline, &name, data, source = std::move(payload.source)] {
            const Timeline::Phase phase(timeline, "load", name);
            source->produce({0, data.layout.count()}, data.data());
        });
    budget_.add(data.layout.bytes());
    entries_.push_back({command, placement, {nullptr, data}, std::move(origin), std::move(loaded)});
    advance();
}

void Backlog::advance() {
    constexpr size_t most_entries = 4096;
    while (!entries_.empty()) {
        const std::shared_future<void>& loaded = entries_.front().loaded;
        const bool is_full = budget_.is_exceeded() || entries_.size() > most_entries;
        if (!is_full && loaded.valid() && !is_ready(loaded)) return;
        perform_oldest();
    }
}

void Backlog::drain() {
    while (!entries_.empty()) perform_oldest();
}

void Backlog::perform_oldest() {
    const Entry& oldest = entries_.front();
    try {
        if (oldest.loaded.valid()) {
            oldest.loaded.get();
            budget_.remove(oldest.payload.data->layout.bytes());
        }
        performer_.perform(oldest.command, oldest.placement, oldest.payload, oldest.origin);
    } catch (...) {
        const StepPass origin = oldest.origin;
        entries_.clear();
        end_run_at(origin);
    }
    entries_.pop_front();
}

}  // namespace clpipe
