#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "tune/results.hpp"

namespace clpipe {

/// The best configurations as a table, why others failed, and the verdict.
std::string tuning_text(const Tuning& tuning, const Metrics& metrics);
/// The fields from `device` to `configurations`.
Json tuning_json(const Tuning& tuning, const Metrics& metrics);
/// The form in which both `--json` and the log give an attempt.
Json attempt_json(const Attempt& attempt, const Space& space);
/// A row for each attempt.
std::string tuning_csv(const Tuning& tuning, const Metrics& metrics);
/// An SVG picture of the times in the order of the search, and of each param's effect on them.
std::string tuning_picture(const Tuning& tuning);

/// The first line of a `winner_header`.
constexpr std::string_view winner_header_start = "/* The best configuration that clpipe tune has found. */\n";
/// Those after the params'.
constexpr std::string_view tuning_csv_columns = "status,seconds,spread_seconds,runs,checked,";
/// The winner as C macros. There must be a finalist.
std::string winner_header(const Tuning& tuning);

}  // namespace clpipe
