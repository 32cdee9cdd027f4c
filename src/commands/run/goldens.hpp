#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>
#include "report/run.hpp"

namespace clpipe {

/// The goldens that runs have staged. Nothing changes until `commit`.
class StagedGoldens {
public:
    /// Gets what went wrong with the golden of the run that was added as `owner`.
    using Complaint = std::function<void(size_t owner, const Diagnostic&)>;

    /// Only a run that passed may change a golden.
    void add(size_t owner, const std::string& label, const Outcome& outcome);
    /// Writes each golden that differs, unless the runs disagree about it.
    std::vector<GoldenChange> commit(const Complaint& complain) const;

private:
    struct Candidate {
        size_t owner = 0;
        std::string label;
        GoldenUpdate update;
    };

    static bool agree(const std::vector<Candidate>& candidates, const Complaint& complain);

    std::map<Path, std::vector<Candidate>> by_path_;
};

}  // namespace clpipe
