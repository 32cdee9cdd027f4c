#pragma once

#include <map>

#include "execute/host/goldens.hpp"
#include "schedule/scheduler.hpp"

namespace clpipe {

/// Judges the data of `expect` steps. A failure is reported, and the run goes on.
class Expectations {
public:
    /// `scheduler` must not have placed anything after the `expect` that is being judged.
    Expectations(Run& run, const Scheduler& scheduler) : run_(run), scheduler_(scheduler), goldens_(run) {}

    /// `equals` is null for a golden.
    void judge(const Expect& expect, const HostArray& got, const DataSource* equals, const StepPass& origin);
    /// Says how often a step in a loop has failed, since only its first failures are shown.
    void report_repeats();

private:
    struct Failures {
        uint64_t count = 0;
        Code code = "mismatch";
        std::string last_position;
    };

    bool count_failure(const StepPass& origin, Code code);
    void note_cause(const Expect& expect, const HostArray& got, const Mismatch& first,
                    Diagnostic& mismatch) const;

    Run& run_;
    const Scheduler& scheduler_;
    Goldens goldens_;
    std::map<StepId, Failures> failures_;
};

}  // namespace clpipe
