#include "commands/tune/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "engine/winners.hpp"

namespace clpipe {
namespace {

void teach(Searcher& searcher, const Attempt& attempt) {
    searcher.learn(attempt.number, attempt.passed() ? std::optional(attempt.time.median) : std::nullopt);
}

/// The best few, as far as a short timing could have put them in the wrong order.
std::vector<Attempt> contenders_in(std::vector<Attempt> ranking) {
    constexpr size_t most = 5;
    ranking.resize(std::min(ranking.size(), most));
    if (ranking.empty()) return ranking;
    const Attempt best = ranking[0];
    std::erase_if(ranking, [&](const Attempt& each) {
        return each.checked != best.checked ||
               has_lost({each.time.median, each.time.median}, best.time.median);
    });
    return ranking;
}

uint64_t timed_commands(const Outcome& outcome) {
    uint64_t commands = 0;
    for (const StepTime& time : outcome.times.back())
        commands += outcome.steps.at(time.step).is_work ? time.commands : 0;
    return commands;
}

}  // namespace

uint64_t budget_of(const TuneSettings& settings, const Space& space) {
    constexpr uint64_t usual = 200;
    const bool is_unlimited = settings.strategy == Strategy::exhaustive || settings.seconds;
    return std::min<uint64_t>(settings.budget.value_or(is_unlimited ? saturated : usual),
                              space.allowed.size());
}

Task Tuner::task_for(uint64_t number, bool is_final) const {
    const Document& document = *loaded_->document;
    Request request = settings_.request;
    // Serial, so that no other step shares the device with a timed one.
    request.mode = {.serial = true, .poison = true, .guard = is_final, .timed = true, .discard_output = true};
    request.repeats = {1, is_final ? settings_.repeats / 2 + 1 : settings_.repeats};
    request.trial = {.is_final = is_final};
    for (const Name& id : document.tune->timed) request.trial->timed.push_back(id.text);
    if (best_) request.trial->best_seconds = best_->time.median;
    const std::vector<Param> configuration = tuning_.space.at(number);
    for (const Param& each : configuration) {
        // A path from the command line starts elsewhere than one in the file, so `--set` has to stay as it
        // is.
        if (!sets_param(request, document, each.name.text)) configure(request, each, document);
    }
    return {request, loaded_, params_text(configuration)};
}

std::optional<Attempt> Tuner::judge(uint64_t number, Outcome& outcome) {
    if (is_stopped()) return std::nullopt;
    Attempt attempt = attempt_from(number, outcome);
    Diagnostics problems = outcome.device && !outcome.has_lost_device() ? Diagnostics() : outcome.diagnostics;
    problems.attempt([&] { log_.note_sources(outcome.sources); });
    if (problems.has_errors()) {
        findings_ = problems;
        is_stopped_ = true;
        return std::nullopt;
    }
    if (!findings_.has_errors() && outcome.diagnostics.has_errors()) {
        Diagnostic first = *outcome.diagnostics.first_error();
        findings_.add(first.note("with " + params_text(tuning_.space.at(number))));
    }
    return attempt;
}

void Tuner::search() {
    Searcher searcher(tuning_.space, settings_.strategy, settings_.seed);
    const auto take = [&](const Attempt& attempt) {
        teach(searcher, attempt);
        if (attempt.passed() && (!best_ || is_better(attempt, *best_))) best_ = attempt;
    };
    std::ranges::for_each(tuning_.attempts, take);
    const uint64_t budget = budget_of(settings_, tuning_.space);
    const double start = host_clock();
    std::vector<uint64_t> started;
    // On a CPU the first runs overlap, so each worker would make the references. One goes ahead to make them.
    bool goes_alone = tuning_.device.type == "cpu" && !tuning_.device.daemon;
    const auto next = [&](size_t device) -> std::optional<Task> {
        const uint64_t tried = tuning_.reused + started.size();
        const bool is_late =
            settings_.seconds && !started.empty() && host_clock() - start >= *settings_.seconds;
        if (tried >= budget || is_late || (goes_alone && tried > tuning_.attempts.size()))
            return std::nullopt;
        Task task = task_for(started.emplace_back(searcher.next().value()), false);
        if (device > 0) task.request.device = settings_.devices[device];
        return task;
    };
    const auto handle = [&](size_t index, Answer answer) {
        const std::optional<Attempt> attempt = judge(started[index], answer.outcome);
        if (!attempt) return false;
        log_.add(*attempt, tuning_.space);
        take(tuning_.attempts.emplace_back(*attempt));
        goes_alone = goes_alone && attempt->status == ExitStatus::invalid;
        return true;
    };
    const auto progress = [&](const Task& task, const Worker& /*worker*/) {
        return fmt::format("[{}/{}, {:.0f} s] {}trying {}", tuning_.attempts.size(), budget,
                           host_clock() - start,
                           best_ ? "best " + duration_text(best_->time.median) + "; " : "", task.title);
    };
    pool_.run(Pool::Course{next, handle, progress});
}

void Tuner::time_finalists(const std::vector<Attempt>& contenders) {
    const size_t rounds = contenders.size() > 1 ? 3 : 1;
    struct Finalist {
        std::vector<double> samples;
        uint64_t commands = 0;
        bool checked = true;
        Diagnostics warnings;
    };
    std::map<uint64_t, Finalist> standing;
    std::deque<uint64_t> turns;
    for (size_t round = 0; round < rounds; ++round) {
        for (size_t i = 0; i < contenders.size(); ++i)
            turns.push_back(contenders[(i + round) % contenders.size()].number);
    }
    // One at a time, so that no build runs beside them on any kind of device, and all on the first device.
    bool is_busy = false;
    const auto next = [&](size_t device) -> std::optional<Task> {
        if (device > 0 || turns.empty() || std::exchange(is_busy, true)) return std::nullopt;
        return task_for(turns.front(), true);
    };
    const auto handle = [&](size_t /*index*/, Answer answer) {
        is_busy = false;
        const uint64_t number = turns.front();
        turns.pop_front();
        const std::optional<Attempt> attempt = judge(number, answer.outcome);
        if (!attempt) return false;
        if (!attempt->passed()) {
            log_.add(*attempt, tuning_.space);
            *std::ranges::find(tuning_.attempts, number, &Attempt::number) = *attempt;
            standing.erase(number);
            std::erase(turns, number);
            return true;
        }
        Finalist& finalist = standing[number];
        for (const double seconds : work_seconds(answer.outcome)) finalist.samples.push_back(seconds);
        finalist.commands = timed_commands(answer.outcome);
        finalist.checked = finalist.checked && attempt->checked;
        finalist.warnings = answer.outcome.diagnostics;
        return true;
    };
    pool_.run(Pool::Course{next, handle, [](const Task& task, const Worker& /*worker*/) {
                               return "timing the finalists again: " + task.title;
                           }});
    if (is_stopped() || standing.empty()) return;

    std::vector<Attempt>& finalists = tuning_.finalists;
    for (const auto& [number, each] : standing) {
        finalists.push_back({.number = number,
                             .time = summarise(each.samples),
                             .runs = each.samples.size(),
                             .checked = each.checked});
    }
    std::ranges::stable_sort(finalists, is_better);
    const Attempt& winner = finalists[0];
    for (Attempt& each : std::span(finalists).subspan(1)) {
        each.is_tied = each.time.median - winner.time.median <=
                       noise_between(each.time, winner.time, standing[each.number].commands);
        // Whatever is slower than a clear loser has lost too, however unsteady its own times are.
        if (!each.is_tied) break;
    }
    findings_ = standing[winner.number].warnings;
}

void Tuner::choose_winner() {
    while (tuning_.finalists.empty() && !is_stopped()) {
        const std::vector<Attempt> contenders = contenders_in(tuning_.ranking());
        if (contenders.empty()) return;
        time_finalists(contenders);
    }
}

void replay_search(const TuneSettings& settings, const std::vector<Attempt>& known, Tuning& tuning) {
    std::map<uint64_t, const Attempt*> by_number;
    for (const Attempt& each : known) by_number[each.number] = &each;
    for (const auto& each : by_number) tuning.space.allowed.push_back(each.first);
    Searcher searcher(tuning.space, settings.strategy, settings.seed);
    const size_t under_way = settings.jobs.value_or(1);
    for (tuning.reused = 0; tuning.reused < budget_of(settings, tuning.space); ++tuning.reused) {
        if (tuning.reused >= under_way) teach(searcher, tuning.attempts[tuning.reused - under_way]);
        tuning.attempts.push_back(*by_number.at(searcher.next().value()));
    }
}

}  // namespace clpipe
