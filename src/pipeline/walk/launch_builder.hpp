#pragma once

#include "pipeline/walk/host_state.hpp"

namespace clpipe {

/// Keeps the launch of one step up to date, working out again only what can have changed.
class LaunchBuilder {
public:
    LaunchBuilder(const RunStep& run, const Pipeline& pipeline);

    /// Null for a launch of size 0. A bad range fails; a bad argument is added to `problems` and
    /// left unknown, so that the others are still checked.
    Command* update(HostState& state, std::vector<Diagnostic>& problems);

private:
    Launch& launch() { return std::get<Launch>(command_.work); }
    // Each is true if it changed something.
    bool update_range(HostState& state);
    bool update_argument(size_t index, HostState& state);
    bool update_memory(size_t index, HostState& state);
    bool update_value(const Binding& binding, Argument& argument, HostState& state);
    bool update_local(size_t index, HostState& state);
    void update_touches(const Pipeline& pipeline);

    const RunStep& run_;
    const KernelInfo& kernel_;
    Command command_;
    bool constant_range_ = true;
    /// `command_` is the previous launch.
    bool built_ = false;
    std::vector<std::byte> scratch_;
};

}  // namespace clpipe
