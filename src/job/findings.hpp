#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/diagnostic.hpp"

namespace clpipe {

/// Folds the diagnostics of several variants of one file, such as its cases, into one per cause.
class Findings {
public:
    enum class Variant {
        /// One code at one place is one cause, whatever the figures.
        parameter_case,
        /// Each device has limits of its own, so only equal messages are folded.
        device,
    };

    explicit Findings(Variant variant) : variant_(variant) {}

    void add(const std::string& label, const Diagnostics& diagnostics);
    /// A note names the variants of each cause, unless all of them say the same.
    Diagnostics folded() const;

private:
    struct Cause {
        Diagnostic first;
        std::vector<std::string> labels;
        bool varies = false;
    };

    std::string variants_note(const Cause& cause) const;

    Variant variant_;
    size_t variant_count_ = 0;
    std::vector<Cause> causes_;
    std::unordered_map<std::string, size_t> index_;
    Diagnostics unchecked_;
};

}  // namespace clpipe
