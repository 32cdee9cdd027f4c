#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/bench/baseline.hpp"

namespace clpipe {

/// The steps of each variant, their ranking if there are several, and why any were left out.
/// `variants` has the fastest first.
std::string bench_tables(const std::vector<Variant>& variants, const std::optional<Baseline>& baseline);

}  // namespace clpipe
