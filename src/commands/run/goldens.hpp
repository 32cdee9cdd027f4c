#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "opencl/record.hpp"
#include "report/report.hpp"

namespace clpipe {

/// A temporary folder for `RunOptions::staging`. The supervisor owns it, so that it also goes away
/// when a worker dies.
class StagingFolder {
public:
    StagingFolder();
    StagingFolder(const StagingFolder&) = delete;
    StagingFolder& operator=(const StagingFolder&) = delete;
    ~StagingFolder();

    const Path& path() const { return path_; }

private:
    Path path_;
};

/// The goldens that runs have staged. Nothing changes until `commit`.
class StagedGoldens {
public:
    struct Change {
        Path path;
        bool is_new = false;
    };
    /// Gets what went wrong with the golden of the run that was added as `owner`.
    using Complaint = std::function<void(size_t owner, const Diagnostic&)>;

    /// Only a run that passed may change a golden.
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
};

/// A line for each change, or one that says there is none.
std::string changes_text(const std::vector<StagedGoldens::Change>& changes);
Json changes_json(const std::vector<StagedGoldens::Change>& changes);

}  // namespace clpipe
