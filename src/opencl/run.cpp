#include "opencl/run.hpp"

#include "opencl/driver/errors.hpp"

namespace clpipe {

bool Run::is_serial() const {
    return options.serial || options.guard || options.check_nan || !options.observers.empty() ||
           device.traits.is_simulator;
}

void Run::report(const Diagnostic& diagnostic) {
    diagnostics.add(diagnostic);
}

Diagnostic StepPass::locate(Diagnostic diagnostic) const {
    if (!diagnostic.span) diagnostic.span = step->span;
    return at_position(std::move(diagnostic), position);
}

void end_run_at(const StepPass& origin) {
    try {
        throw;
    } catch (const Failure& failure) {
        throw RunEnded(origin.locate(failure.diagnostic()));
    } catch (const cl::Error& cause) {
        throw RunEnded(origin.locate(driver_error(step_phrase(*origin.step), cause, {})));
    } catch (const std::bad_alloc&) {
        throw RunEnded(origin.locate(
            error("out-of-host-memory", {}, step_phrase(*origin.step) + " ran out of host memory")
                .help("work on a slice at a time, in a loop")
                .exits(ExitStatus::broken)));
    }
}

std::string step_phrase(const Step& step) {
    return "step '" + step.label + "'";
}

View whole_view(const Pipeline& pipeline, ResourceId resource) {
    const Resource& declared = pipeline.resources[resource];
    return {resource, Slot(resource), Region::whole(declared.layout.shape), {}, true, declared.name.span};
}

}  // namespace clpipe
