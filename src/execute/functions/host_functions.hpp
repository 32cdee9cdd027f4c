#pragma once

#include <memory>
#include <string>
#include <vector>

#include "opencl/session.hpp"

namespace clpipe {

/// The host functions of one run. Each run loads the libraries afresh, so that static variables start over
/// and a case does not depend on those before it.
class HostFunctions {
public:
    /// `libraries` is from `build_host_libraries`.
    HostFunctions(const Pipeline& pipeline, const std::vector<std::string>& libraries, Progress& progress);

    /// Returns when the function has. Fails if its result is not 0.
    void call(Session& session, const Turn& turn, const Command& command, const Launch& launch);

private:
    using EntryPoint = int (*)(void* const* arguments);

    const Pipeline& pipeline_;
    Progress& progress_;
    /// By program.
    std::vector<std::shared_ptr<void>> libraries_;
    /// By kernel.
    std::vector<EntryPoint> entry_points_;
    std::vector<void*> arguments_;
};

}  // namespace clpipe
