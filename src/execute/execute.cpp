#include "execute/execute.hpp"

#include <algorithm>

#include "execute/observers/observers.hpp"
#include "execute/observers/poison.hpp"
#include "execute/run.hpp"

namespace clpipe {

bool may_run_again(const RunRecord& record, Diagnostics& diagnostics) {
    std::set<Path> saved;
    for (const Path& path : record.saved) saved.insert(path_identity(path));
    const auto replaced = std::ranges::find_if(
        record.inputs, [&](const Path& path) { return saved.contains(path_identity(path)); });
    if (replaced == record.inputs.end()) return true;
    diagnostics.not_checked(
        "undefined memory in the results: that takes a second run, but this one has replaced its input '" +
        replaced->string() + "'");
    return false;
}

RunRecord execute(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                  const RunOptions& options, Diagnostics& diagnostics) {
    // A run that only measures or is compared with another gives no verdict on undefined memory.
    Poison poison(!options.discard_output || options.judges_undefined);
    const auto guard_bands = make_guard_bands();
    const auto nan_tracker = make_nan_tracker();
    std::vector<Observer*> own;
    // Poison would hide reads of undefined memory from a device that finds them itself.
    if (options.poison || options.check_nan || (options.update_golden && !device.tracks_initialisation()))
        own.push_back(&poison);
    if (options.guard) own.push_back(guard_bands.get());
    if (options.check_nan) own.push_back(nan_tracker.get());
    RunOptions first = options;
    first.observers.insert(first.observers.begin(), own.begin(), own.end());
    RunRecord record = run_once(device, pipeline, built, dry, first, diagnostics);
    if (diagnostics.has_errors() || !poison.has_doubts() || !may_run_again(record, diagnostics))
        return record;

    if (options.before_second_run) options.before_second_run();
    const auto prints = [](const Kernel& kernel) { return kernel.info->may_print; };
    if (options.print && std::ranges::any_of(pipeline.kernels, prints))
        options.print("(running the kernels again, to tell results from undefined memory)");
    RunOptions second = options;
    second.discard_output = true;
    second.timed = false;
    second.dump.clear();
    second.kept.clear();
    second.observers = {&poison};
    // Guard bands also catch the stray writes of a kernel that is allowed to make them.
    if (options.guard) second.observers.push_back(guard_bands.get());
    poison.change_pattern();
    Diagnostics second_findings;
    run_once(device, pipeline, built, dry, second, second_findings);
    record.failed_checks += poison.report(pipeline, second_findings, diagnostics);
    if (record.failed_checks > 0) record.goldens.clear();
    return record;
}

}  // namespace clpipe
