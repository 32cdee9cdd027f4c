#include "execute/performer.hpp"

#include "base/overloaded.hpp"

namespace clpipe {
namespace {

TimedCommand timed_command(const Placement& placement, const StepPass& origin, uint64_t bytes) {
    TimedCommand command{placement.ticket.step, placement.ticket.serial, placement.ticket.queue};
    command.bytes = bytes;
    command.position = origin.position;
    for (const Edge& edge : placement.edges) command.follows.push_back(edge.from.serial);
    return command;
}

}  // namespace

Performer::Performer(Run& run, Queues& queues, Launcher& launcher, Transfers& transfers, Saver& saver,
                     Expectations& expectations)
    : run_(run),
      queues_(queues),
      launcher_(launcher),
      transfers_(transfers),
      saver_(saver),
      expectations_(expectations) {}

/// `moved` is the data that a transfer or a copy moves; null for a launch.
template <typename Work>
void Performer::on_device(const Placement& placement, const StepPass& origin, const View* moved,
                          const Work& work) {
    queues_.begin(placement, moved == nullptr);
    if (run_.timeline.is_on()) {
        const uint64_t bytes =
            moved == nullptr
                ? 0
                : moved->region.count() * run_.pipeline.resources[moved->resource].layout.type->size;
        run_.timeline.begin(timed_command(placement, origin, bytes));
    }
    work();
    queues_.end();
}

void Performer::perform(const Command& command, const Placement& placement, const Payload& payload,
                        const StepPass& origin) {
    std::visit(Overloaded{
                   [&](const Launch& launch) {
                       on_device(placement, origin, nullptr, [&] { launcher_.launch(command, launch); });
                       ++run_.record.launches;
                   },
                   [&](const Fill& fill) {
                       on_device(placement, origin, &fill.target, [&] {
                           payload.data ? transfers_.write(fill.target, *payload.data)
                                        : transfers_.fill(fill.target, *payload.source);
                       });
                   },
                   [&](const Copy& copy) {
                       on_device(placement, origin, &copy.source,
                                 [&] { transfers_.copy(copy.source, copy.target); });
                   },
                   [&](const Save& save) {
                       Saver::Fetched fetched;
                       on_device(placement, origin, &save.source,
                                 [&] { fetched = saver_.fetch(save, *command.step); });
                       saver_.complete(std::move(fetched), origin);
                   },
                   [&](const Print& text) { print(text, placement, origin); },
                   [&](const Expect& expect) {
                       const HostArray got = read_back(expect.source, placement, origin, true);
                       expectations_.judge(expect, got, payload.source.get(), origin);
                   },
                   [](const auto& /*nothing to enqueue*/) {},
               },
               command.work);
}

HostArray Performer::read_back(const View& source, const Placement& placement, const StepPass& origin,
                               bool may_borrow) {
    HostArray data;
    on_device(placement, origin, &source,
              [&] { data = may_borrow ? transfers_.borrow(source) : transfers_.read(source); });
    return data;
}

void Performer::print(const Print& print, const Placement& placement, const StepPass& origin) {
    std::string text = print.text;
    if (print.source) {
        const std::string values = format_array(read_back(*print.source, placement, origin, true));
        text += (values.find('\n') == std::string::npos ? " = " : " =\n") + values;
        // A read of nothing has not waited for the output of earlier kernels.
        if (print.source->region.count() == 0) queues_.drain();
    } else if (placement.ticket.serial != 0) {
        // An earlier kernel's printf is flushed when its event completes.
        queues_.begin(placement, false);
        queues_.wait();
        queues_.end();
    }
    if (run_.options.print) run_.options.print(text);
}

}  // namespace clpipe
