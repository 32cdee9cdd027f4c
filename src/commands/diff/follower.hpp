#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/engine.hpp"
#include "execute/observer.hpp"

namespace clpipe {

/// A run that is held just after a command.
struct Halt {
    const Pipeline& pipeline;
    const Command& command;
    const WalkState& state;
    ObservedRun& memory;
};

/// A run on a thread of its own that moves only inside `advance`. So another run can keep step with
/// it without storing any results, and no driver is ever called from two threads at once.
class Follower : Observer {
public:
    Follower(const Job& job, Device& device, const RunMode& mode);
    /// Abandons the run if it has not ended.
    ~Follower() override;

    /// Runs to the next command that changes data; null when the run has ended instead.
    const Halt* advance();
    const Diagnostics& diagnostics() const { return diagnostics_; }

private:
    void after(const Command& command, WalkState& state, ObservedRun& memory) override;
    void pass_turn(bool to_follower);
    void await_turn(bool of_follower);

    const Job& job_;
    Diagnostics diagnostics_;
    const Halt* halt_ = nullptr;
    bool ended_ = false;
    bool abandoned_ = false;
    bool followers_turn_ = false;
    std::mutex mutex_;
    std::condition_variable turn_changed_;
    std::thread thread_;
};

}  // namespace clpipe
