#include "commands/diff/follower.hpp"

namespace clpipe {

Follower::Follower(const Job& job, Device& device, const RunMode& mode) : job_(job) {
    RunOptions options{mode};
    options.observers = {this};
    thread_ = std::thread([this, &device, options = std::move(options)] {
        await_turn(true);
        if (!abandoned_) execute(device, job_.pipeline, job_.built, job_.dry, options, diagnostics_);
        ended_ = true;
        pass_turn(false);
    });
}

Follower::~Follower() {
    abandoned_ = true;
    advance();
    thread_.join();
}

const Halt* Follower::advance() {
    if (ended_) return nullptr;
    pass_turn(true);
    await_turn(false);
    return ended_ ? nullptr : halt_;
}

void Follower::after(const Command& command, WalkState& state, ObservedRun& memory) {
    if (!command.stays_on_device()) return;
    const Halt halt{job_.pipeline, command, state, memory};
    halt_ = &halt;
    pass_turn(false);
    await_turn(true);
    // Failing is the only way to end a run early. The diagnostic is never shown.
    if (abandoned_) fail({});
}

void Follower::pass_turn(bool to_follower) {
    const std::lock_guard lock(mutex_);
    followers_turn_ = to_follower;
    turn_changed_.notify_one();
}

void Follower::await_turn(bool of_follower) {
    std::unique_lock lock(mutex_);
    turn_changed_.wait(lock, [&] { return followers_turn_ == of_follower; });
}

}  // namespace clpipe
