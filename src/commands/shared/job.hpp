#pragma once

#include <optional>

#include "engine/request.hpp"
#include "execute/execute.hpp"
#include "isolate/watch.hpp"

namespace clpipe {

/// One pipeline with one set of parameters on one device, checked as far as it can be before it runs.
struct Job {
    Pipeline pipeline;
    /// The requirement that is false.
    std::optional<Condition> unmet;
    DryRun dry;
    /// Only on a live device.
    BuiltPipeline built;
    Diagnostics diagnostics;

    /// That of the errors, or else `skipped` or `ok`. Only an `ok` job may be executed.
    ExitStatus status() const;
};

/// A document with what its parser reported.
struct Loaded {
    /// Absent when the file cannot be read as a pipeline at all.
    std::optional<Document> document;
    Diagnostics diagnostics;
};

Loaded load(const Path& file);

// Both need `loaded.document`, and start the job's diagnostics with those of `loaded`.

/// Every check that needs no driver.
Job prepare(const Loaded& loaded, const DeviceProfile& profile, ResolveOptions options);
/// Every check, and the build. The device's compiler overrules libclang.
Job prepare(const Loaded& loaded, Device& device, const ResolveOptions& options, const Request& request,
            Watch& watch);

/// Executes an `ok` job within its timeout, with `print` and `progress` going to `watch`. What goes
/// wrong is added to `diagnostics`. It may be called again and again.
RunRecord execute(const Job& job, Device& device, RunOptions options, const Request& request, Watch& watch,
                  Diagnostics& diagnostics);

/// "device: NAME (PLATFORM)", with its line end.
std::string device_notice(const DeviceProfile& device);
/// "skipped: ..." for a job with an unmet requirement, with its line end.
std::string skip_notice(const Job& job, const DeviceProfile& device);

}  // namespace clpipe
