#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "report/bench.hpp"

namespace clpipe {

/// Times from an earlier `clpipe bench`.
class Baseline {
public:
    explicit Baseline(Path path);

    /// Gives each step its earlier time. Reports each that is slower by more than both `margin` (a fraction)
    /// and the noise, each case that can no longer be timed, and a baseline that measured something else.
    void compare(std::vector<Variant>& variants, const std::string& device, double margin,
                 Diagnostics& diagnostics) const;

private:
    struct Entry {
        std::string name;
        Json params = Json::object();
        std::map<std::string, Timing> steps;
    };

    /// False when the baseline has none of its steps.
    bool compare(Variant& variant, double margin, Diagnostics& diagnostics) const;
    [[noreturn]] void refuse(const std::string& why) const;

    Path path_;
    std::string device_;
    std::vector<Entry> entries_;
};

/// Keeps the variants that were timed.
void save_baseline(const Path& path, const DeviceIdentity& device, const std::vector<Variant>& variants);

}  // namespace clpipe
