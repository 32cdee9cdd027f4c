#include "pipeline/walk.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <unordered_set>
#include <utility>

#include "base/words.hpp"
#include "expr/lists.hpp"
#include "pipeline/walk/host_state.hpp"

namespace clpipe {
namespace {

/// Two passes show both sides of a swap.
constexpr uint64_t uncertain_passes = 2;

/// What the variable of a `for` goes through. A range takes no memory.
struct LoopValues {
    /// Absent when device data decides it.
    std::optional<uint64_t> count;
    Int first = 0;
    Int step = 1;
    std::vector<Value> listed;
    /// A dry run has found these files, but a run may find those of its own saves too.
    bool may_be_more = false;

    Value at(uint64_t pass) const {
        return listed.empty() ? Value::integer(first + step * pass) : listed[pass];
    }
};

/// The matches of `pattern` under `folder`, relative to it.
std::vector<std::string> matching_files(const std::string& folder, const std::string& pattern) {
    std::string escaped;
    for (const char letter : folder)
        escaped += std::strchr("*?[\\", letter) != nullptr ? std::string{'\\', letter} : std::string{letter};
    glob_t matches{};
    glob((escaped + pattern).c_str(), GLOB_MARK | GLOB_BRACE | GLOB_NOSORT, nullptr, &matches);
    std::vector<std::string> files;
    for (const std::string_view path : std::span(matches.gl_pathv, matches.gl_pathc)) {
        if (!path.ends_with('/')) files.emplace_back(path.substr(folder.size()));
    }
    globfree(&matches);
    return files;
}

LoopValues values_of(const ForDecl::Counted& range, HostState& state) {
    std::array<Int, 3> numbers{0, 0, 1};
    size_t next = range.arguments.size() == 1 ? 1 : 0;
    bool known = true;
    for (const Expr& argument : range.arguments) {
        const Value value = evaluate(argument, state);
        known = known && value.known();
        numbers[next++] = value.known() ? to_integer(value, argument->span) : 1;
    }
    const auto [first, end, step] = numbers;
    if (step == 0) {
        fail(error("invalid-value", range.arguments[2]->span, "a range with a step of 0 never ends")
                 .help("use a step above or below 0"));
    }
    if (!known) return {};
    const Int passes = (end - first + step + (step > 0 ? -1 : 1)) / step;
    return {static_cast<uint64_t>(std::clamp<Int>(passes, 0, max_int)), first, step};
}

LoopValues values_of(const ForDecl::Listed& values, HostState& state) {
    const Value list = evaluate(values.list, state);
    if (is_unknown(list)) return {};
    if (list.parts() == nullptr) {
        fail(error("wrong-type", values.list->span,
                   fmt::format("`for` needs a list, but this is {}", to_string(list)))
                 .help("write range(n), a list such as [1, 2, 4], or files(\"*.png\")"));
    }
    return {.count = list.parts()->items.size(), .listed = list.parts()->items};
}

LoopValues values_of(const ForDecl::Files& files, HostState& state) {
    const Value rendered = render(files.pattern, state);
    if (!rendered.known()) return {};
    const Text& pattern = std::get<Text>(rendered.data);
    const Path beside = state.step->folder();
    const bool anchored = pattern.from_command_line || pattern.text.starts_with('/') || beside.empty();
    const std::string folder = anchored ? "" : (beside / "").string();
    const std::optional<Path> saves = state.may_have_saved ? state.visitor.finish_saves(*state.step) : Path();
    std::vector<std::string> found = matching_files(folder, pattern.text);
    // What the run has saved counts as if it lay beside the pipeline, wherever --out points.
    if (saves && !saves->empty()) {
        for (std::string& file : matching_files((*saves / "").string(), pattern.text)) {
            if (state.visitor.has_saved(folder + file)) found.push_back(std::move(file));
        }
    }
    // frame2 comes before frame10.
    std::ranges::sort(found, [](const std::string& a, const std::string& b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    found.erase(std::unique(found.begin(), found.end()), found.end());
    LoopValues values{.may_be_more = !saves};
    for (std::string& file : found)
        values.listed.emplace_back().data = Text{std::move(file), pattern.from_command_line};
    if (!values.listed.empty()) values.count = values.listed.size();
    if (values.count || values.may_be_more) return values;
    fail(error("no-files", files.pattern.span, fmt::format("no file matches '{}{}'", folder, pattern.text))
             .help("a pattern is relative to the pipeline file, unless it comes from --set"));
}

std::optional<bool> negated(std::optional<bool> truth) {
    return truth ? std::optional(!*truth) : std::nullopt;
}

class Walker {
public:
    Walker(const Pipeline& pipeline, Visitor& visitor)
        : visitor_(visitor), state_(pipeline, visitor), launches_(pipeline.steps.size()) {}

    void run_block(const Block& block) {
        std::optional<bool> wanted;
        size_t doubts = 0;
        for (const StepId id : block) {
            if (stopped_ || breaks_.taken) break;
            const uint64_t possible_before = breaks_.possible;
            wanted = run_step(state_.pipeline.steps[id], wanted);
            if (breaks_.possible == possible_before) continue;
            state_.enter_uncertain();
            ++doubts;
        }
        for (; doubts > 0; --doubts) state_.leave_uncertain();
    }

private:
    /// What the `break` steps of the innermost loop have done.
    struct Breaks {
        /// Nothing more of the loop runs.
        bool taken = false;
        /// How many may have been taken, as device data decides.
        uint64_t possible = 0;
    };

    /// Gives whether the step was to run, which `previous` says of the one before it.
    std::optional<bool> run_step(const Step& step, std::optional<bool> previous) {
        const uint64_t issued_before = issued_;
        const std::optional<bool> wanted = step.is_else     ? negated(previous)
                                           : step.condition ? test(step.condition, step)
                                                            : true;
        if (!wanted) {
            uncertainly(step, [&] { perform(step); });
        } else if (*wanted) {
            perform(step);
        }
        if (stopped_) return wanted;
        if (step.has_id && issued_ == issued_before) guarded(step, [&] { issue(Command{}); });
        if (wanted.value_or(true)) stopped_ = !visitor_.finished(step, state_);
        return wanted;
    }

    void perform(const Step& step) {
        std::visit([&](const auto& action) { this->perform(action, step); }, step.action);
    }

    /// A new kind of step needs a `command_for`, or a `perform` of its own.
    template <typename DataStep>
    void perform(const DataStep& action, const Step& step) {
        guarded(step, [&] { issue(command_for(action, state_)); });
    }

    void perform(const OpaqueStep& /*action*/, const Step& step) { give_up(step); }
    void perform(const SwapStep& swap, const Step& /*step*/) { state_.swap(swap); }

    void perform(const AssertDecl& assertion, const Step& step) {
        guarded(step, [&] { check_assertion(assertion, state_); });
    }

    void perform(const BreakDecl& leave, const Step& step) {
        const std::optional<bool> truth = test(leave.test, step);
        breaks_.taken = truth.value_or(false);
        if (!truth) ++breaks_.possible;
    }

    void perform(const CallStep& call, const Step& step) {
        const bool has_run = !entered_calls_.insert(step.id).second;
        if (guarded(step, [&] { enter_call(call, has_run, state_); })) run_block(call.body);
    }

    void perform(const SetStep& set, const Step& step) {
        guarded(step, [&] {
            if (set.is_swap) {
                Value second = evaluate(set.assignments[1].value, state_);
                state_.assign(set.assignments[0].variable, evaluate(set.assignments[0].value, state_));
                return state_.assign(set.assignments[1].variable, std::move(second));
            }
            for (const auto& assignment : set.assignments)
                state_.assign(assignment.variable, evaluate(assignment.value, state_));
        });
    }

    void perform(const RunStep& run, const Step& step) {
        std::unique_ptr<LaunchBuilder>& builder = launches_[step.id];
        if (!builder) builder = std::make_unique<LaunchBuilder>(run, state_.pipeline);
        std::vector<Diagnostic> problems;
        Command* command = nullptr;
        guarded(step, [&] { command = builder->update(state_, problems); });
        for (const Diagnostic& problem : problems) report(problem, step);
        if (run.partial || !problems.empty()) visitor_.opaque(step, state_);
        if (command != nullptr) guarded(step, [&] { issue(*command); });
        if (state_.passes.empty()) builder.reset();
    }

    void perform(const ForStep& loop, const Step& step) {
        LoopValues values;
        const auto take = [&](const auto& form) { values = values_of(form, state_); };
        if (!guarded(step, [&] { std::visit(take, loop.over); })) return;
        // The files that it lacks may come before those that it has, and after them.
        if (values.may_be_more) doubt(step);
        const Breaks outer = begin_loop(step, values.count);
        if (!values.count) run_uncertain_passes(step, 0, uncertain_passes);
        for (uint64_t pass = 0; pass < values.count.value_or(0); ++pass) {
            state_.assign(loop.variable, state_.passes.back().value = values.at(pass));
            if (!run_certain_pass(step, pass, *values.count)) break;
        }
        end_loop(outer);
        if (values.may_be_more) doubt(step);
    }

    void perform(const DoStep& loop, const Step& step) {
        if (!loop.test()) return run_block(loop.body);
        uint64_t most = saturated;
        if (!guarded(step, [&] { most = most_passes(loop); })) return;
        const Breaks outer = begin_loop(step, std::nullopt);
        uint64_t pass = 0;
        std::optional<bool> again = goes_on(loop, step, pass, most);
        while (again == true && pass < most && run_certain_pass(step, pass, most))
            again = goes_on(loop, step, ++pass, most);
        if (!again) run_uncertain_passes(step, pass, most);
        end_loop(outer);
        if (again != true || pass < most) return;
        report(
            error("loop-limit", loop.max->span,
                  fmt::format("the loop has not ended after {}", counted(most, "pass")))
                .note(loop.until_test ? "this is still false" : "this is still true", loop.test()->span)
                .help("raise `max` if it only converges slowly, or add `on_max: continue` to go on from here")
                .exits(ExitStatus::wrong_result),
            step);
    }

    uint64_t most_passes(const DoStep& loop) {
        const Value value = loop.max ? evaluate(loop.max, state_) : Value{};
        if (!value.known()) return saturated;
        const Int most = to_integer(value, loop.max->span);
        if (most >= 0) return static_cast<uint64_t>(most);
        fail(error("invalid-value", loop.max->span, fmt::format("`max` cannot be {}", to_string(most)))
                 .help("give the most passes that the loop may take"));
    }

    /// Whether a pass follows the `done` ones; nothing when device data decides.
    std::optional<bool> goes_on(const DoStep& loop, const Step& step, uint64_t done, uint64_t most) {
        if (done == most && loop.on_max == OnMax::end_loop) return false;
        if (loop.while_test) return test(loop.while_test, step);
        return done > 0 ? negated(test(loop.until_test, step)) : true;
    }

    /// Gives the breaks of the loop around this one, for `end_loop`.
    Breaks begin_loop(const Step& loop, std::optional<uint64_t> passes) {
        state_.passes.push_back({&loop, 0, passes, {}});
        return std::exchange(breaks_, {});
    }

    void end_loop(const Breaks& outer) {
        state_.passes.pop_back();
        breaks_ = outer;
    }

    /// False when no certain pass follows. If that is for a possible `break`, the others have been visited.
    bool run_certain_pass(const Step& loop, uint64_t pass, uint64_t most) {
        const bool may_go_on = run_pass(loop, pass);
        if (breaks_.possible == 0) return may_go_on;
        run_uncertain_passes(loop, pass + 1, may_go_on ? most : 0);
        return false;
    }

    /// False when the loop has to end here.
    bool run_pass(const Step& loop, uint64_t pass) {
        state_.passes.back().pass = pass;
        if (!visitor_.begin_pass(state_)) {
            give_up(loop);
            return false;
        }
        ++state_.epoch;
        run_block(*loop.body());
        ++state_.epoch;
        return !stopped_ && !breaks_.taken;
    }

    void run_uncertain_passes(const Step& loop, uint64_t first, uint64_t most) {
        const uint64_t end = std::min(most, std::max(first + 1, uncertain_passes));
        state_.passes.back().value = {};
        uncertainly(loop, [&] {
            for (uint64_t pass = first; pass < end && run_pass(loop, pass);) ++pass;
        });
    }

    template <typename Work>
    void uncertainly(const Step& step, const Work& work) {
        state_.enter_uncertain();
        work();
        state_.leave_uncertain();
        if (std::exchange(breaks_.taken, false)) ++breaks_.possible;
        doubt(step);
    }

    void doubt(const Step& step) {
        state_.forget(step);
        visitor_.uncertain(step, state_);
    }

    /// Nothing when the condition is unknown or has failed.
    std::optional<bool> test(const Expr& condition, const Step& step) {
        std::optional<bool> truth;
        guarded(step, [&] { truth = holds(condition, state_, ExitStatus::wrong_result); });
        return truth;
    }

    void issue(Command&& command) { issue(command); }
    void issue(Command& command) {
        ++issued_;
        visitor_.issue(state_.stamp(command), state_);
    }

    /// `work` never holds a block, so what `Visitor::failed` throws is not caught again here.
    template <typename Work>
    bool guarded(const Step& step, const Work& work) {
        state_.step = &step;
        try {
            work();
            return true;
        } catch (const Failure& failure) {
            report(failure.diagnostic(), step);
        }
        give_up(step);
        return false;
    }

    void report(Diagnostic problem, const Step& step) {
        if (!problem.span) problem.span = step.span;
        visitor_.failed(at_position(std::move(problem), state_.position()), step, state_);
    }

    void give_up(const Step& step) {
        state_.forget(step);
        visitor_.opaque(step, state_);
    }

    Visitor& visitor_;
    HostState state_;
    /// By step; kept only inside loops.
    std::vector<std::unique_ptr<LaunchBuilder>> launches_;
    std::unordered_set<StepId> entered_calls_;
    uint64_t issued_ = 0;
    Breaks breaks_;
    bool stopped_ = false;
};

}  // namespace

Diagnostic at_position(Diagnostic diagnostic, const std::string& position) {
    if (!position.empty())
        diagnostic.remarks.insert(diagnostic.remarks.begin(), {Remark::Kind::note, "at " + position, {}});
    return diagnostic;
}

void walk(const Pipeline& pipeline, Visitor& visitor) {
    Walker(pipeline, visitor).run_block(pipeline.body);
}

}  // namespace clpipe
