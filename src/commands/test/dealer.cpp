#include "commands/test/dealer.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "opencl/device.hpp"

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

void forget_daemons(const std::vector<uint32_t>& lost) {
    uint32_t alive = 0;
    while (std::ranges::count(lost, alive) > 0) ++alive;
    const char* address = std::getenv(daemon_variable(alive).c_str());
    if (address == nullptr) return;
    for (const uint32_t daemon : lost) setenv(daemon_variable(daemon).c_str(), address, 1);
}

}  // namespace clpipe
