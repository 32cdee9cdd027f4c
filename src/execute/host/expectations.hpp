#pragma once

#include <functional>
#include <map>

#include "execute/observer.hpp"
#include "execute/run.hpp"

namespace clpipe {

/// Null when the file does not exist.
std::shared_ptr<const DataSource> open_golden(const DataFile& golden, const DataTarget& target);

/// Carries out `expect` steps, and looks after their goldens. A failure is reported, and the run goes on.
class Expectations {
public:
    /// `announce` hears of each result before it is reported.
    Expectations(Run& run, std::function<void(const JudgedExpect&)> announce)
        : run_(run), announce_(std::move(announce)) {}

    /// Its data has no source if it is a golden that is missing or is being updated.
    void judge(const Expect& expect, const Placement& placement, const StepPass& origin);
    /// Says how often a step in a loop has failed, since only its first failures are shown.
    void report_repeats();

private:
    struct Failures {
        uint64_t count = 0;
        Code code = "mismatch";
        std::string last_position;
    };

    void report(const Diagnostic& failure, const StepPass& origin);
    void note_writer(const View& view, uint64_t element, const Placement& placement,
                     Diagnostic& mismatch) const;
    void save_evidence(const Expect& expect, const HostArray& got, Diagnostic& mismatch);
    void stage_golden(const Expect& expect, const HostArray& got);
    bool differs(const Expect& expect, const HostArray& got, const Path& path) const;
    void save_as(const Expect& expect, const HostArray& got, const Path& path) const;

    Run& run_;
    std::function<void(const JudgedExpect&)> announce_;
    std::map<StepId, Failures> failures_;
    /// Indices into `RunRecord::goldens`.
    std::map<Path, size_t> staged_;
};

}  // namespace clpipe
