#pragma once

#include "base/json.hpp"
#include "engine/outcome.hpp"
#include "engine/request.hpp"

namespace clpipe {

// The forms in which values travel between a worker and its supervisor. Both run the same program, so these
// are no stored format, and may change freely.

/// A span takes its line of source along, since the other side may not have read that file.
void to_json(Json& json, const Span& span);
void from_json(const Json& json, Span& span);
void to_json(Json& json, const Diagnostic& value);
void from_json(const Json& json, Diagnostic& value);
void to_json(Json& json, const Diagnostics& diagnostics);
void from_json(const Json& json, Diagnostics& diagnostics);
void to_json(Json& json, const Request& value);
void from_json(const Json& json, Request& value);
void to_json(Json& json, const Outcome& value);
void from_json(const Json& json, Outcome& value);

}  // namespace clpipe
