#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace clpipe {

/// What one command sends to one device from one holder, of one resource.
struct Delivery {
    /// For the node that folds the deliveries of a step.
    std::string title;
    PlanTransfer transfer;
    ResourceId resource;
    /// Such as "now[3968:4096]".
    std::string data;
    std::string reason;
};

std::vector<Delivery> deliveries_in(const Route& route, const Pipeline& pipeline);

/// Where the work of a command happens: "right", or for a split "left 0:32, right 32:64".
std::string placement_text(const Command& command, const Route& route, const Pipeline& pipeline);

}  // namespace clpipe
