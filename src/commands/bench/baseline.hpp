#pragma once

#include <vector>

#include "base/files.hpp"
#include "commands/bench/variant.hpp"

namespace clpipe {

/// Times from an earlier `clpipe bench`.
struct Baseline {
    Path path;
    std::string device;
    std::vector<Variant> variants;

    /// Null when it has no such case, or no such step in it.
    const Variant* find(const Variant& variant) const;
    const Timing* find(const Variant& variant, const StepTiming& step) const;
};

Baseline load_baseline(const Path& path);
/// Keeps the variants that were timed.
void save_baseline(const Path& path, const Json& device, const std::vector<Variant>& variants);

/// Reports each step that is slower by more than both `margin` (a fraction) and the noise, each case
/// that can no longer be timed, and a baseline that measured something else.
void compare_with_baseline(const Baseline& baseline, const std::string& device,
                           const std::vector<Variant>& variants, double margin, Diagnostics& diagnostics);

}  // namespace clpipe
