#pragma once

#include "engine/request.hpp"
#include "report/report.hpp"

namespace clpipe {

enum class PlanFormat { text, json, dot, mermaid };

/// The `plan` command. A pipeline with errors gets those and no plan.
ExitStatus plan_file(const Path& file, const Request& request, PlanFormat format, Report& report);

}  // namespace clpipe
