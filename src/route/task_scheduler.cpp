#include "route/task_scheduler.hpp"

#include <algorithm>

namespace clpipe {
namespace {

bool orders_without_data(const Pipeline& pipeline) {
    return std::ranges::any_of(pipeline.steps,
                               [](const Step& step) { return !step.after.empty() || step.queue; }) ||
           std::ranges::any_of(pipeline.kernels, [](const Kernel& kernel) {
               return kernel.info->may_print || kernel.info->may_write_variables;
           });
}

template <typename Tails>
void add_tails(const Tails& more, Tails& tails) {
    for (const auto& [queue, ticket] : more) {
        Ticket& latest = tails[queue];
        if (ticket.serial > latest.serial) latest = ticket;
    }
}

}  // namespace

TaskScheduler::TaskScheduler(const Pipeline& pipeline, uint32_t queues_each)
    : pipeline_(pipeline),
      pickers_(pipeline.devices.size(), QueuePicker(queues_each, 0)),
      users_(pipeline.devices.size()) {
    if (!orders_without_data(pipeline)) return;
    by_queue_.resize(max_queues);
    by_step_.resize(pipeline.steps.size());
}

std::vector<TaskPlacement> TaskScheduler::place(const Placement& command,
                                                const std::vector<DeviceTask>& tasks) {
    Tails earlier;
    for (const Edge& edge : command.edges) {
        if (!by_step_.empty() && !edge.has_resource()) add_tails(by_step_[edge.from.step], earlier);
    }
    std::vector<TaskPlacement> placed;
    placed.reserve(tasks.size());
    for (const DeviceTask& task : tasks) {
        const bool is_transfer = task.kind == DeviceTask::Kind::fetch || task.kind == DeviceTask::Kind::send;
        placed.push_back(place(task, command.ticket.step, is_transfer ? Tails() : earlier));
    }
    if (by_step_.empty()) return placed;
    // A fill may have no task, and then passes on what it follows.
    Tails& queue = by_queue_[command.ticket.queue];
    add_tails(earlier, queue);
    for (size_t i = 0; i < tasks.size(); ++i)
        queue[{tasks[i].device, placed[i].placement.ticket.queue}] = placed[i].placement.ticket;
    add_tails(queue, by_step_[command.ticket.step]);
    return placed;
}

TaskPlacement TaskScheduler::place(const DeviceTask& task, StepId step, const Tails& earlier) {
    TaskPlacement result{{{++serial_, 0, step}}};
    std::vector<Edge>& edges = result.placement.edges;
    for (const auto& [queue, ticket] : earlier) {
        if (queue.first == task.device) {
            edges.push_back({ticket});
        } else {
            result.awaits.push_back({queue.first, ticket});
        }
    }
    if (task.kind == DeviceTask::Kind::send && task.parcel->from)
        result.awaits.push_back({*task.parcel->from, task.parcel->fetched_by});
    const auto users_of = [&](const Touch& touch) -> Users& {
        return users_[task.device][pipeline_.memory_of(touch.resource)];
    };
    for (const Touch& touch : task.touches) {
        const Users& users = users_of(touch);
        if (users.writer.serial != 0) edges.push_back({users.writer});
        if (!touch.writes) continue;
        for (const Ticket& reader : users.readers.tickets()) edges.push_back({reader});
    }
    pickers_[task.device].place(std::nullopt, result.placement);

    const Ticket& ticket = result.placement.ticket;
    for (const Touch& touch : task.touches) {
        if (touch.writes) users_of(touch) = {ticket, {}};
        if (!touch.writes) users_of(touch).readers.add(ticket, saturated);
    }
    if (task.kind == DeviceTask::Kind::fetch) task.parcel->fetched_by = ticket;
    // For the trace, and the critical path.
    for (const DeviceTicket& awaited : result.awaits) edges.push_back({awaited.ticket});
    return result;
}

}  // namespace clpipe
