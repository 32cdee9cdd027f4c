#pragma once

#include <string>
#include <vector>

#include "device/profile.hpp"
#include "document/document.hpp"
#include "report/report.hpp"

namespace clpipe {

/// Rises only when a field of a `--json` document is removed or changes its meaning.
constexpr int report_version = 1;

/// "ok", "wrong-result", "invalid", "broken", "no-device" or "skipped"
std::string status_name(ExitStatus status);

/// `file`, `line`, `column` and `length`, or null for nowhere.
Json place_json(const Span& span);
Json diagnostic_json(const Diagnostic& diagnostic);
Json diagnostics_json(const Diagnostics& diagnostics);
/// The name, type, platform and driver, without the limits.
Json device_json(const DeviceProfile& device);
Json params_json(const std::vector<Param>& params);

}  // namespace clpipe
