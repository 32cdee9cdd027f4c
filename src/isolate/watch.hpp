#pragma once

#include <list>
#include <mutex>

#include "engine/engine.hpp"
#include "isolate/channel.hpp"
#include "report/report.hpp"

namespace clpipe {

/// A worker's side of the channel. It passes on what a command reports and what an engine is doing, so that
/// the supervisor knows what to say if the worker dies or hangs.
class Watch : public Report, public Listener {
public:
    Watch(Channel channel, Progress& progress, bool wants_json)
        : channel_(std::move(channel)), progress_(progress), wants_json_(wants_json) {}

    using Work = std::function<Outcome(const Request&, Watch&)>;
    /// The life of a worker process: does `work` for each request that comes. An exception must not
    /// escape, since the stack below is a copy of the supervisor's.
    [[noreturn]] void serve(const Work& work) noexcept;  // NOLINT(bugprone-exception-escape)

    /// The engine is never destroyed, since ending the process is faster.
    Engine& start_engine(const Request& request) { return engines_.emplace_back(request, *this); }

    void diagnose(const Diagnostics& diagnostics) override;
    void print(std::string_view text) override;
    void output(std::string_view text) override;
    void inform(std::string_view text) override;
    void set(const std::string& field, Json value) override;
    bool wants_json() const override { return wants_json_; }

    void doing(const std::string& activity, const Span& place = {}) override;
    Progress* executing(const Pipeline& pipeline) override;
    void limit(std::optional<double> seconds) override;
    void reached(const Outcome& so_far) override;
    void take_turn(bool needs_cores) override;
    bool ends_stalls() const override { return true; }
    void stalled(const Diagnostic& cause, bool is_certain) override;
    void found(const Diagnostic& diagnostic) override;
    void printed(const std::string& text) override { output(text); }

private:
    void tell(const Json& message);
    /// Also waits for the supervisor's answer, so that later output cannot overtake the message.
    void show(const Json& message);

    std::mutex mutex_;
    Channel channel_;
    Progress& progress_;
    bool wants_json_;
    std::list<Engine> engines_;
};

}  // namespace clpipe
