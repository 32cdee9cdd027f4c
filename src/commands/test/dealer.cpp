#include "commands/test/dealer.hpp"

#include <algorithm>
#include <numeric>

#include "opencl/remote.hpp"

namespace clpipe {

Dealer::Dealer(size_t cases, size_t devices, bool spread)
    : waiting_(spread ? 1 : devices, std::deque<size_t>(cases)), is_retired_(devices) {
    for (std::deque<size_t>& each : waiting_) std::iota(each.begin(), each.end(), 0);
}

std::optional<size_t> Dealer::next(size_t device) {
    std::deque<size_t>& waiting = waiting_[device % waiting_.size()];
    if (is_retired_[device] || waiting.empty()) return std::nullopt;
    const size_t index = waiting.front();
    waiting.pop_front();
    return index;
}

bool Dealer::retire(size_t device, size_t interrupted) {
    is_retired_[device] = true;
    if (waiting_.size() > 1 || std::count(is_retired_.begin(), is_retired_.end(), false) == 0) return false;
    waiting_.front().push_front(interrupted);
    return true;
}

DeviceFinder::DeviceFinder(const SuiteSettings& settings, Report& report) {
    if (settings.devices.empty() || settings.request.sanitize != Sanitize::off) return;
    const auto find = [&](const Request& /*request*/, Watch& watch) {
        watch.doing("starting the OpenCL driver");
        Outcome outcome;
        for (const std::string& choice : settings.devices)
            outcome.devices.emplace_back().daemon = Device(choice).daemon();
        return outcome;
    };
    constexpr double most_seconds = 120;
    options_ = {.work = find, .captures = true, .default_timeout = most_seconds, .take_turns = true};
    Worker& worker = worker_.emplace(options_, report);
    worker.start({.timeout = settings.request.timeout});
    std::optional<Answer> answer = worker.attend();
    for (; !answer; answer = worker.attend()) Worker::wait_for_any({&worker});
    if (const Diagnostic* problem = answer->outcome.diagnostics.first_error()) fail(*problem);
    has_daemons() ? worker.suspend(true) : worker_.reset();
    // With a choice for one name, a case may need another daemon too.
    if (settings.request.named_devices.empty()) found_ = std::move(answer->outcome.devices);
}

std::optional<uint32_t> DeviceFinder::daemon_of(size_t device) const {
    return device < found_.size() ? found_[device].daemon : std::nullopt;
}

}  // namespace clpipe
