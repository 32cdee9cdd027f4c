#pragma once

#include "commands/bench/variant.hpp"
#include "commands/shared/job.hpp"

namespace clpipe {

struct Repeats {
    unsigned warm_up = 1;
    unsigned timed = 10;
};

/// Times the case that `request` names in a worker of its own, so that a crash costs only that case.
/// Sets `device` to the description of the device, once there is one. `report` gets only progress lines.
Variant measure_variant(const Loaded& loaded, const Request& request, Repeats repeats, Json& device,
                        Report& report);

}  // namespace clpipe
