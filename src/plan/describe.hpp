#pragma once

#include "plan/plan.hpp"

namespace clpipe {

/// The kind and the title of the node for `step`, as far as they are known before it happens.
PlanNode outline_of(const Step& step, const Pipeline& pipeline);

/// Folds the values of one more execution into `node`.
void add_execution(PlanNode& node, const Command& command, const Pipeline& pipeline);

void add_detail(std::vector<PlanDetail>& details, std::string_view name, const std::string& value);

}  // namespace clpipe
