#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/outcome.hpp"

namespace clpipe {

/// Rises only when a field of a `--json` document is removed or changes its meaning.
constexpr int report_version = 1;

/// "ok", "wrong-result", "invalid", "broken", "no-device" or "skipped"
std::string status_name(ExitStatus status);

/// `file`, `line`, `column` and `length`, or null for nowhere.
Json place_json(const Span& span);
Json diagnostics_json(const Diagnostics& diagnostics);
Json device_json(const DeviceIdentity& device);
/// What JSON has no number for, such as NaN, becomes text.
Json value_json(const Value& value);
/// Unknown for anything but a number, a boolean or text.
Value value_from_json(const Json& json);
Json params_json(const std::vector<Param>& params);

}  // namespace clpipe
