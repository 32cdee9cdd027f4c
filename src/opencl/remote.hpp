#pragma once

// What PoCL-Remote needs of a process, apart from a `Heartbeat`.

#include <sched.h>

#include <optional>

#include "device/profile.hpp"

namespace clpipe {

bool is_remote(const DeviceProfile& device);

/// As the environment gives it for the remote device of that number; null past the last.
const char* daemon_address(uint32_t daemon);

inline bool has_daemons() {
    return daemon_address(0) != nullptr;
}

/// For a process that will be ended if a daemon fails, before the driver starts. It takes over standard
/// input.
void prepare_worker_for_daemons();

/// Before the driver starts: makes every remote device that one, so that the numbers stay as they are. When
/// one of a process's daemons dies, the others stop serving it, and a new process gets no device at all.
void keep_to_daemon(uint32_t daemon);

/// While it lives, the driver's new threads are bound to one core, if all its devices are daemons on this
/// machine.
///
/// In version 7.1, the thread that sends a request writes to the caller's stack once more afterwards. A
/// daemon on this machine can take the core from it and answer first, and the caller then crashes. On one
/// core, the thread that reads the answer mostly waits its turn behind the sender. With real-time priority it
/// always does, so a worker takes that where it may. No other process does, since those threads spin for ever
/// once a daemon has died.
class RemoteThreadsOnOneCore {
public:
    RemoteThreadsOnOneCore();
    RemoteThreadsOnOneCore(const RemoteThreadsOnOneCore&) = delete;
    RemoteThreadsOnOneCore& operator=(const RemoteThreadsOnOneCore&) = delete;
    ~RemoteThreadsOnOneCore();

private:
    std::optional<cpu_set_t> before_;
};

}  // namespace clpipe
