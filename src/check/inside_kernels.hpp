#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "check/rules.hpp"

// The rules on what a kernel does in one launch, apart from its bounds. The analyses are in the `kernel`
// folder. Here are their budget and their messages. All findings are warnings, since some such kernels run on
// some devices.

namespace clpipe {

/// A launch as the analyses see it. Where the driver chooses the group size, they take the largest that it
/// may.
struct AnalysedLaunch {
    AnalysedLaunch(RuleContext& rules, const LaunchSite& launched);

    /// "work-item [3, 0]"
    std::string name_of(const Size3& work_item) const;
    /// " when k = 2", or nothing.
    static std::string when(const Witness& witness);
    /// "tile[3]"
    std::string element_of(const ElementAccess& access) const;
    /// Adds the launch to `problem`, with its groups if they matter.
    void report(Diagnostic problem, bool needs_groups);

    RuleContext& context;
    const LaunchSite& site;
    LaunchFacts facts;
};

// These three are false when they find something that would mislead the later ones.

bool check_chosen_group(AnalysedLaunch& launch);
bool check_barriers(AnalysedLaunch& launch);
bool check_kernel_races(AnalysedLaunch& launch);
void check_undefined_values(AnalysedLaunch& launch);
void check_operations(AnalysedLaunch& launch);
void check_private_memory(AnalysedLaunch& launch);

/// Applies those rules to each launch that differs from the earlier ones, as far as the budget goes.
class KernelRules {
public:
    explicit KernelRules(RuleContext& context) : context_(context) {}

    /// Needs a meaningful range, and a kernel whose code is known.
    void check(const LaunchSite& site);

private:
    RuleContext& context_;
    Answered answered_;
    /// In instructions.
    std::map<const KernelInfo*, uint64_t> spent_;
    uint64_t total_spent_ = 0;
    std::unordered_set<StepId> checked_steps_;
    std::unordered_set<StepId> abandoned_steps_;
};

}  // namespace clpipe
