#pragma once

#include "base/json.hpp"

namespace clpipe {

// JSON Schemas, draft 7. The first two are made from the tables that their parsers read.

Json pipeline_schema();
Json profile_schema();
Json report_schema();

}  // namespace clpipe
