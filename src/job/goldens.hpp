#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "runtime/record.hpp"

namespace clpipe {

/// The goldens that runs have staged. Nothing changes until `commit`, and no staged file outlives it.
class StagedGoldens {
public:
    struct Change {
        Path path;
        bool is_new = false;
    };
    /// Gets what went wrong with the golden of the run that was added as `owner`.
    using Complaint = std::function<void(size_t owner, const Diagnostic&)>;

    StagedGoldens() = default;
    StagedGoldens(const StagedGoldens&) = delete;
    StagedGoldens& operator=(const StagedGoldens&) = delete;
    ~StagedGoldens();

    /// Only a run that passed may change a golden; the others' files are just removed.
    void add(size_t owner, const std::string& label, ExitStatus status,
             const std::vector<GoldenUpdate>& updates);
    /// Writes each golden that differs, unless the runs disagree about it.
    std::vector<Change> commit(const Complaint& complain) const;

private:
    struct Candidate {
        size_t owner = 0;
        std::string label;
        GoldenUpdate update;
    };

    static bool agree(const std::vector<Candidate>& candidates, const Complaint& complain);

    std::map<Path, std::vector<Candidate>> by_path_;
    std::vector<Path> staged_;
};

/// A line for each change, or one that says there is none.
std::string changes_text(const std::vector<StagedGoldens::Change>& changes);
Json changes_json(const std::vector<StagedGoldens::Change>& changes);

}  // namespace clpipe
