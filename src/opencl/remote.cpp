#include "opencl/remote.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/words.hpp"

namespace clpipe {
namespace {

bool is_worker = false;

void schedule_this_thread(int policy) {
    const sched_param least{sched_get_priority_min(policy)};
    sched_setscheduler(0, policy, &least);
}

std::string daemon_variable(uint32_t daemon) {
    return fmt::format("POCL_REMOTE{}_PARAMETERS", daemon);
}

bool has_only_daemons_nearby() {
    const char* kinds = std::getenv("POCL_DEVICES");
    if (kinds == nullptr || !has_daemons()) return false;
    const std::string_view address = daemon_address(0);
    return (address.starts_with("127.") || address.starts_with("localhost")) &&
           std::ranges::all_of(split(kinds, ' '), [](std::string_view kind) { return kind == "remote"; });
}

}  // namespace

bool is_remote(const DeviceProfile& device) {
    return device.text("version").value_or("").find("pocl-remote") != std::string::npos;
}

const char* daemon_address(uint32_t daemon) {
    return std::getenv(daemon_variable(daemon).c_str());
}

void prepare_worker_for_daemons() {
    is_worker = true;
    // Version 7.1 polls standard input by mistake, and hangs once that is readable, as /dev/null always is.
    std::array<int, 2> idle{};
    if (has_daemons() && pipe2(idle.data(), O_CLOEXEC) == 0) dup2(idle[0], STDIN_FILENO);
}

void keep_to_daemon(uint32_t daemon) {
    const char* found = daemon_address(daemon);
    if (found == nullptr) return;
    const std::string address = found;
    for (uint32_t each = 0; daemon_address(each) != nullptr; ++each)
        setenv(daemon_variable(each).c_str(), address.c_str(), 1);
}

RemoteThreadsOnOneCore::RemoteThreadsOnOneCore() {
    cpu_set_t cores{};
    if (!has_only_daemons_nearby() || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
    before_ = cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    if (is_worker) schedule_this_thread(SCHED_FIFO);
}

RemoteThreadsOnOneCore::~RemoteThreadsOnOneCore() {
    if (!before_) return;
    if (is_worker) schedule_this_thread(SCHED_OTHER);
    sched_setaffinity(0, sizeof(cpu_set_t), &*before_);
}

}  // namespace clpipe
