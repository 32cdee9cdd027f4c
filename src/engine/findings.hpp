#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/diagnostic.hpp"

namespace clpipe {

/// Folds the diagnostics of several variants of one file into one for each cause. One code at one
/// place is one cause, whatever its figures.
class Findings {
public:
    enum class Variant { parameter_case, device };

    explicit Findings(Variant variant) : variant_(variant) {}

    void add(const std::string& label, const Diagnostics& diagnostics);
    /// Notes name the variants of each cause, unless all of them say the same.
    Diagnostics folded() const;

private:
    struct Sighting {
        std::string label;
        std::string message;
    };

    struct Cause {
        Diagnostic first;
        std::vector<Sighting> sightings;
    };

    static std::string labels_text(const std::vector<Sighting>& sightings);
    void add_notes(Diagnostic& diagnostic, const std::vector<Sighting>& sightings) const;

    Variant variant_;
    size_t variant_count_ = 0;
    std::vector<Cause> causes_;
    std::unordered_map<std::string, size_t> index_;
    Diagnostics unchecked_;
};

}  // namespace clpipe
