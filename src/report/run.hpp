#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/outcome.hpp"

namespace clpipe {

// The words and the documents that tell how one run went. Each text has its line end.

/// "device: NAME (PLATFORM)"
std::string device_notice(const DeviceIdentity& device);
/// The same for each device of an outcome that has reached them.
std::string devices_notice(const Outcome& outcome);
/// "skipped: ..."
std::string skip_notice(const Name& unmet, const std::string& device);
/// The files that were saved, and the verdict. It needs a record.
std::string closing_text(const Outcome& outcome);
/// The fields from `parameters` to `saved`, as far as the run got.
Json outcome_json(const Outcome& outcome);

struct GoldenChange {
    Path path;
    bool is_new = false;
};

/// A line for each change, or one that says there is none.
std::string changes_text(const std::vector<GoldenChange>& changes);
Json changes_json(const std::vector<GoldenChange>& changes);

/// Both need the times of a run.
std::string timings_table(const Outcome& outcome);
Json timings_json(const Outcome& outcome);

/// Writes a run's timeline in Chrome's trace event format, which Perfetto opens: a track for each queue, the
/// host's phases, and an arrow for each edge.
void write_trace(const Path& path, const Outcome& outcome);

}  // namespace clpipe
