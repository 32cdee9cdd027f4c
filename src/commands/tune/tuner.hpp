#pragma once

#include <memory>

#include "commands/commands.hpp"
#include "commands/tune/stored.hpp"
#include "isolate/pool.hpp"

namespace clpipe {

/// Tries configurations on a live device, and adds what comes of each to a `Tuning` and its log.
class Tuner {
public:
    Tuner(const TuneSettings& settings, std::shared_ptr<const Loaded> loaded, Tuning& tuning, TuningLog& log,
          Pool& pool)
        : settings_(settings), loaded_(std::move(loaded)), tuning_(tuning), log_(log), pool_(pool) {}

    /// Goes on from the attempts that are there.
    void search();
    /// Times the best few again, in turn, so that a drift of the machine meets them all alike.
    void choose_winner();

    /// What made it stop, or else the winner's warnings, or else the first failure in full.
    const Diagnostics& findings() const { return findings_; }
    /// A signal or an error has ended it early.
    bool is_stopped() const { return is_stopped_ || interrupting_signal() != 0; }

private:
    Task task_for(uint64_t number, bool is_final) const;
    /// Nothing if the answer says more of the machine than of the configuration.
    std::optional<Attempt> judge(uint64_t number, Outcome& outcome);
    void time_finalists(const std::vector<Attempt>& contenders);

    const TuneSettings& settings_;
    std::shared_ptr<const Loaded> loaded_;
    Tuning& tuning_;
    TuningLog& log_;
    Pool& pool_;
    std::optional<Attempt> best_;
    Diagnostics findings_;
    bool is_stopped_ = false;
};

/// How many configurations the search may try.
uint64_t budget_of(const TuneSettings& settings, const Space& space);

/// Runs the search on results that are known, with `settings.jobs` of them under way at a time.
void replay_search(const TuneSettings& settings, const std::vector<Attempt>& known, Tuning& tuning);

}  // namespace clpipe
