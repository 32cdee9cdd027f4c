#include "opencl/progress.hpp"

#include "support/catch.hpp"

namespace clpipe {
namespace {

Progress::Command& add_command(Progress::Queue& queue, uint32_t step, bool watched) {
    Progress::Command& command = queue.commands[queue.enqueued++ % Progress::window];
    command.step = StepId(step);
    command.watched = watched;
    return command;
}

TEST_CASE("steps that are only queued are not in flight") {
    const auto progress = std::make_unique<Progress>();
    for (const uint32_t step : {0U, 1U, 2U}) add_command(progress->queues[0], step, true);
    add_command(progress->queues[1], 3, true).blocked_until = 2;
    progress->queues[0].finished = 1;
    CHECK(steps_in_flight(*progress) == std::vector{StepId(1)});
    progress->queues[0].finished = 2;
    CHECK(steps_in_flight(*progress) == std::vector{StepId(2), StepId(3)});
}

TEST_CASE("any unwatched command may be the one in flight") {
    const auto progress = std::make_unique<Progress>();
    for (const uint32_t step : {5U, 4U, 5U, 4U}) add_command(progress->queues[0], step, false);
    CHECK(steps_in_flight(*progress) == std::vector{StepId(4), StepId(5)});
}

}  // namespace
}  // namespace clpipe
