#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "execute/observer.hpp"
#include "execute/run.hpp"

namespace clpipe {

/// Fills memory that has no `init` with a pattern, so that a missing write fails its check. The pattern
/// is a NaN in every floating-point type, and far from 0 and from the limits in every integer type.
///
/// A check can still pass on it: when both sides hold it, when NaN is expected, or when the data is to
/// become a golden. Real data can look the same, though, as one `uchar` in 256 does. So such a check is
/// only a *doubt*, and a second run with other patterns, none of them a NaN, decides: real data stays as
/// it was, and undefined memory changes with the pattern.
class Poison : public Observer {
public:
    explicit Poison(bool keeps_doubts) : keeps_doubts_(keeps_doubts) {}

    bool needs_serial_run() const override { return false; }
    void begin(ObservedRun& run) override;
    void discarded(ResourceId resource, ObservedRun& run) override;
    void judged(const JudgedExpect& check, ObservedRun& run) override;
    void fetched(const Step& step, const HostArray& data) override;

    bool has_doubts() const { return !doubts_.empty() || !doubted_assertions_.empty(); }
    /// Call it between the two runs.
    void change_pattern();
    /// After the second run, whose own findings are `second`. Gives the number of checks that fail.
    uint64_t report(const Pipeline& pipeline, const Diagnostics& second, Diagnostics& diagnostics) const;

private:
    struct Doubt {
        /// For each scalar of each element: it looked like poison. Empty when none did.
        std::vector<bool> suspects;
        /// The data of a new golden, which has to come out the same again.
        std::optional<HostArray> golden;
    };

    void resolve(const Doubt& doubt, const JudgedExpect& check, const Pipeline& pipeline);

    bool keeps_doubts_;
    bool is_second_run_ = false;
    /// By step: how often it has been judged in this run.
    std::map<StepId, uint64_t> counts_;
    /// By step and that count. The second run removes them.
    std::map<std::pair<StepId, uint64_t>, Doubt> doubts_;
    std::set<StepId> doubted_assertions_;
    std::vector<std::pair<const Step*, Diagnostic>> confirmed_;
};

/// Turns the NaNs that are poison into ordinary numbers.
void erase_poison(const HostArray& array);

}  // namespace clpipe
