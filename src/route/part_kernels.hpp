// How a kernel comes to run only a part of its launch. Most need nothing: the part is a smaller range with an
// offset, and their ids are right. Two kinds need a copy of their source with a few lines added.
//
// One that asks for its group's id or for the size of the range, along the axis of the split, would get the
// part's. Macros give it the whole launch's, from further arguments. No argument reaches the functions that
// it calls. So if one of those asks, each device launches the whole range, and the groups of other parts
// return at once.
//
// One whose buffer is held only as a window gets a pointer that is moved back by the window's start.

#pragma once

#include <string>
#include <vector>

#include "route/router.hpp"

namespace clpipe {

constexpr const char* part_kernel_prefix = "clpipe_part_";

/// A copy of a program, in which each of `kernels` has the prefix before its name.
struct PartProgram {
    Program program;
    std::vector<KernelId> kernels;
};

/// For all the split steps. It reports the kernels that cannot be adapted.
std::vector<PartProgram> adapt_kernels(const Pipeline& pipeline, const Windows& windows,
                                       Diagnostics& diagnostics);

/// What the device of `task`, a launch, has to enqueue for its part of `whole`.
Launch launch_of_part(const DeviceTask& task, Launch whole, const Pipeline& pipeline, const Windows& windows);

}  // namespace clpipe
