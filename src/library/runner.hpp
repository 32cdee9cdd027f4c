// clpipe inside another program. A `Runner` is one loaded pipeline: an engine, the jobs that it has prepared,
// and the memory of its latest runs. The C++ library (api.cpp) and the Python package are both thin over it,
// and differ only in how they describe arrays and raise errors. It throws nothing, prints nothing and starts
// no worker.

#pragma once

#include <atomic>
#include <mutex>

#include "library/jobs.hpp"
#include "library/memory.hpp"

namespace clpipe {

/// What messages call a pipeline that is given as text. Its paths start at the working directory.
constexpr const char* text_file_name = "(text)";

struct RunnerOptions {
    std::string device;
    /// A `cl_context`, or null.
    void* context = nullptr;
    Path out = ".";
    bool poison = false;
};

/// How a call ended.
struct Reply {
    ExitStatus status = ExitStatus::ok;
    Diagnostics diagnostics;
    /// Which requirement is false, if it is skipped.
    std::string skip_notice;
    /// What the `print` steps gave.
    std::string output;
    /// After a run that went well. `memory` is by slot, and has what each name stood for at the end.
    std::shared_ptr<const KeptJob> job;
    std::vector<NamedMemory> memory;

    /// What the command line would show.
    std::string text() const;
    /// Null if there is no such buffer or image.
    const NamedMemory* find(std::string_view name) const;
    std::vector<std::string> names() const;
};

/// Any thread may call it. The calls take turns.
class Runner : Listener {
public:
    /// `text` takes the place of the file's contents. Gives its errors in `reply`, and is then of no use.
    Runner(const Path& file, const std::optional<std::string>& text, RunnerOptions options, Reply& reply);

    /// `stop` may be null. Once it is true, no further step begins.
    Reply run(std::span<const Given> arguments, const std::atomic<bool>* stop = nullptr);
    /// Nothing, unless a run like this one has been short and this one can begin at once.
    std::optional<Reply> run_if_short(std::span<const Given> arguments);
    /// With no profiles, it checks against the device.
    Reply validate(const std::vector<std::string>& profiles, std::span<const Given> arguments);
    /// `from` is a part of `result`, and `out` has room for all of it.
    Reply read(const Reply& result, const NamedMemory& from, std::byte* out);

private:
    Progress* executing(const Pipeline& /*pipeline*/) override { return progress_.get(); }
    void printed(const std::string& text) override { output_ += text; }

    /// Null if there is none, which is then in `found`.
    Device* open(Diagnostics& found);
    void execute(const std::shared_ptr<KeptJob>& kept, std::span<const Given> arguments,
                 const std::atomic<bool>* stop, Reply& reply);

    std::mutex mutex_;
    RunnerOptions options_;
    Loaded loaded_;
    const std::unique_ptr<Progress> progress_ = std::make_unique<Progress>();
    std::optional<Engine> engine_;
    Device* device_ = nullptr;
    Jobs jobs_;
    SpareMemory spares_;
    std::string output_;
};

}  // namespace clpipe
