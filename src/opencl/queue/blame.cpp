#include "opencl/queue/blame.hpp"

#include "opencl/driver/errors.hpp"

namespace clpipe {

Diagnostic blame(Diagnostic problem, const Pipeline& pipeline, const Queues& queues,
                 const Progress& progress) {
    constexpr size_t most_named = 8;
    if (const auto failure = queues.first_failure()) {
        const Step& step = pipeline.steps[failure->ticket.step];
        problem = driver_error(step_phrase(step) + " failed on the device", failure->status, step.span);
    }
    std::vector<StepId> in_flight = steps_in_flight(progress);
    if (in_flight.size() > most_named) in_flight.resize(most_named);
    for (const StepId id : in_flight) {
        const Step& step = pipeline.steps[id];
        if (step.span == problem.span || !std::holds_alternative<RunStep>(step.action)) continue;
        problem.note(step_phrase(step) + " was in flight, and may be the cause", step.span);
    }
    if (!problem.span && progress.current > 0) problem.span = pipeline.steps[progress.current - 1].span;
    return problem;
}

}  // namespace clpipe
