#include "opencl/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/words.hpp"

namespace clpipe {
namespace {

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
}

RemoteThreadsOnOneCore::~RemoteThreadsOnOneCore() {
    if (before_) sched_setaffinity(0, sizeof(cpu_set_t), &*before_);
}

}  // namespace clpipe
