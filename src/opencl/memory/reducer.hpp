#pragma once

#include <map>
#include <optional>
#include <string>

#include "expr/reduce.hpp"
#include "opencl/build.hpp"
#include "opencl/memory/allocations.hpp"
#include "opencl/queue/queues.hpp"

namespace clpipe {

/// Reduces a buffer on the device, so that only partial results come back. Each work-item takes every n-th
/// element, with no local memory and no barrier. All but the sum of doubles is done on the numbers' bits with
/// integers, so it needs no fp64 and does not depend on how a device treats denormals or NaNs.
class Reducer {
public:
    Reducer(const Allocations& allocations, Queues& queues, const BuildOptions& options)
        : allocations_(allocations), queues_(queues), options_(options) {}

    /// Whether it can reduce the view, and sooner than the host.
    bool suits(const View& source, Reduction wanted) const;
    /// Belongs to the queues' current command, and waits for its end. Nothing if the host has to do it
    /// after all: the kernel does not build, or a sum of doubles could overflow, which depends on their
    /// order.
    std::optional<Summary> summarize(const View& source, Reduction wanted);

private:
    /// Null if it does not build.
    cl::Kernel& kernel_for(Scalar scalar, bool sums);

    const Allocations& allocations_;
    Queues& queues_;
    BuildOptions options_;
    /// By their source.
    std::map<std::string, cl::Kernel> kernels_;
};

}  // namespace clpipe
