#include "execute/execute.hpp"

#include "execute/executor.hpp"

namespace clpipe {

RunRecord execute(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                  const RunOptions& options, Diagnostics& diagnostics) {
    Run run{device.handles(), pipeline, options, diagnostics, {}, Timeline(options.profile)};
    try {
        run.device.context();
        const double start = host_clock();
        Executor executor(run, built, dry);
        executor.execute();
        run.record.seconds = host_clock() - start;
    } catch (const Failure& failure) {
        run.report(failure.diagnostic());
    }
    return std::move(run.record);
}

}  // namespace clpipe
