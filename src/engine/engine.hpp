#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/choices.hpp"
#include "engine/outcome.hpp"
#include "execute/sanitize/oclgrind.hpp"
#include "opencl/heartbeat.hpp"

// The engine takes a pipeline through every stage: load, resolve, check, build and execute. A `Request` goes
// in and an `Outcome` comes out. It starts no process and prints nothing, so a driver's crash is the caller's
// to contain; the commands do that by keeping their engines in workers.

namespace clpipe {

/// A document with what its parser reported.
struct Loaded {
    /// Absent when the file cannot be read as a pipeline at all.
    std::optional<Document> document;
    Diagnostics diagnostics;
};

Loaded load(const Path& file);

/// One pipeline with one set of parameters on its devices, checked as far as it can be before it runs.
struct Job {
    Pipeline pipeline;
    /// The requirement that is false, as written, and the device that does not meet it.
    std::optional<Name> unmet;
    std::string unmet_on;
    std::vector<Condition> open_constraints;
    DryRun dry;
    /// The request's, as its winner has changed them.
    BuildOptions build_options;
    /// Both only on live devices, and of the first.
    Device* device = nullptr;
    BuiltPipeline built;
    /// The system's compiler has refused a host source.
    bool has_host_errors = false;
    /// Those of the parser and of every check.
    Diagnostics diagnostics;

    /// That of the errors, or else `skipped` or `ok`. Only an `ok` job may be executed.
    ExitStatus status() const;
};

/// Every check that needs no driver. It needs `loaded.document`, and fails with `unknown-case`. `bound` is
/// what a library binds, here and below.
Job check_offline(const Loaded& loaded, const Request& request, const ProfileSet& profiles,
                  const std::vector<Bound>& bound = {});

/// Leaves out what a run is about to settle: the checks that were put off, and warnings of a wrong result.
void drop_predictions(Diagnostics& diagnostics);

/// Is told what an engine is doing, so that it can say where a crash or a hang happened.
class Listener {
public:
    virtual ~Listener() = default;

    /// `activity` completes "the run crashed while ...".
    virtual void doing(const std::string& /*activity*/, const Span& /*place*/ = {}) {}
    /// `pipeline` is about to be executed. Gives the place where the run records its progress, or null.
    virtual Progress* executing(const Pipeline& /*pipeline*/) { return nullptr; }
    /// A stage starts that has a time limit of its own, if any. Only the listener can enforce it.
    virtual void limit(std::optional<double> /*seconds*/) {}
    /// The outcome so far: once the device is known, and again when the pipeline is ready to run.
    virtual void reached(const Outcome& /*so_far*/) {}
    /// Returns once no other engine will use the device until this request is answered. `needs_cores` asks
    /// that they leave the host's cores alone too, since those are the device.
    virtual void take_turn(bool /*needs_cores*/) {}
    /// Whether `stalled` ends the work. Otherwise nothing looks for stalls.
    virtual bool ends_stalls() const { return false; }
    /// A remote device does not answer, and a driver's call may wait for it for ever. Another thread calls
    /// it, each second. Until it `is_certain`, the daemon may only be busy with a build.
    virtual void stalled(const Diagnostic& /*cause*/, bool /*is_certain*/) {}
    /// A diagnostic as soon as it is known. Any thread may call it.
    virtual void found(const Diagnostic& /*diagnostic*/) {}
    /// The text of a `print` step, with its line end.
    virtual void printed(const std::string& /*text*/) {}
};

/// Live devices, with the programs that they have built, for any number of requests.
class Engine {
public:
    /// Starts the driver and libclang in the background, so that the caller can parse meanwhile. Only the
    /// request's choices of devices and `sanitize` count. The sanitizer must be the first driver of its
    /// process.
    /// `context` is as for a `Device`.
    Engine(const Request& request, Listener& listener, void* context = nullptr);

    /// Does all that `request` asks, on the file that it names. What goes wrong is in the outcome.
    Outcome run(const Request& request) { return run(load(request.file), request); }
    Outcome run(const Loaded& loaded, const Request& request);
    /// What a search needs to know before it starts: the device, the params, and the mistakes that no other
    /// configuration would cure. It builds nothing unless libclang has found fault with a source.
    Outcome survey(const Loaded& loaded, const Request& request);

    // The stages of `run`, for callers that need only some of them.

    /// Waits for the driver, and gives null if there is no such device. That is an error in `found`, unless
    /// it has errors already: those need no device to be fixed. If `document` has `devices`, it opens those
    /// and gives the first.
    Device* open(Diagnostics& found, const Document* document = nullptr);
    /// After `open`: every check, and the build. The device's compiler overrules libclang.
    Job prepare(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound = {});
    /// The same, but it also builds the host functions, and the system's compiler overrules libclang too.
    Job prepare_run(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound = {});
    /// Executes an `ok` job of `prepare_run` on fresh buffers, and gives what it finds in `diagnostics`.
    RunRecord execute(const Job& job, const Request& request, RunOptions options, Diagnostics& diagnostics);

private:
    Device& device_at(const std::string& selector, uint32_t index, const std::string& name);
    std::vector<Device*> devices_of(const Document* document);
    bool open_for(const Document& document, Outcome& outcome);
    Job check_and_build(const Loaded& loaded, const Request& asked, const std::vector<Bound>& bound,
                        bool will_run);
    void build(Job& job, const std::vector<Device*>& devices, const Request& request, bool will_run);
    void build_on_all(Job& job, const std::vector<Device*>& devices, const BuildOptions& options);
    RunRecord simulate(const Job& job, RunOptions options, Diagnostics& diagnostics);
    void run_job(const Job& job, const Request& request, Outcome& outcome);

    Listener& listener_;
    const Request choices_;
    void* const context_;
    std::unique_ptr<Oclgrind> oclgrind_;
    std::string default_selector_;
    /// By selector and `Device::index`.
    std::map<std::pair<std::string, uint32_t>, std::shared_future<std::unique_ptr<Device>>> devices_;
    std::atomic<bool> is_building_ = false;
    std::map<const Device*, Heartbeat> heartbeats_;
    std::future<void> libclang_;
};

}  // namespace clpipe
