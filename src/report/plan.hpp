#pragma once

#include <string>

#include "base/json.hpp"
#include "plan/plan.hpp"

namespace clpipe {

std::string plan_text(const Plan& plan);
Json plan_json(const Plan& plan);
std::string plan_dot(const Plan& plan);
std::string plan_mermaid(const Plan& plan);

}  // namespace clpipe
