#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "base/arithmetic.hpp"
#include "base/overloaded.hpp"
#include "check/command_rules.hpp"
#include "data/source.hpp"
#include "execute/functions/host_functions.hpp"
#include "execute/host/expectations.hpp"
#include "execute/host/kept_data.hpp"
#include "execute/host/saver.hpp"
#include "execute/run.hpp"

namespace clpipe {
namespace {

template <typename Kind>
bool is_a(const Command& command) {
    return std::holds_alternative<Kind>(command.work);
}

/// The last stage of a real walk. It opens data, has each command placed and checked, and performs it
/// now or through the backlog.
class Executor : public Visitor, ObservedRun {
public:
    Executor(Run& run, const DeviceProfile& device, const DryRun& dry, Progress& progress,
             SaveForecast forecast, HostFunctions& functions)
        : run_(run),
          is_serial_(run.session.is_serial()),
          progress_(progress),
          functions_(functions),
          scheduler_(run.pipeline, {is_serial_ ? 1 : max_queues, run.options.timed}),
          rule_context_(run.pipeline, device, run.diagnostics, RuleContext::OnError::stop),
          checked_launches_(dry.checked_launches),
          saver_(run, threads_, std::move(forecast)),
          expectations_(run,
                        [this](const JudgedExpect& check) {
                            for (Observer* observer : run_.options.observers) observer->judged(check, *this);
                        }),
          dumped_(run.options.dump.begin(), run.options.dump.end()) {
        if (!dry.complete) rules_.emplace(rule_context_);
        if (!run.options.kept.empty()) kept_.emplace(run);
    }

    /// Walks the pipeline and waits for its end. What ends it early is reported.
    void execute() {
        const bool walked = attempt([&] {
            for (Observer* observer : run_.options.observers) observer->begin(*this);
            walk(run_.pipeline, *this);
            backlog_.drain();
            for (Observer* observer : run_.options.observers) observer->walked(*this);
        });
        // What came before a failure still counts, as it would in a serial run.
        const bool settled = attempt([&] {
            if (driver_failed_) return saver_.settle();
            run_.session.finish(run_.record);
            walked ? saver_.finish() : saver_.settle();
        });
        if (settled && !driver_failed_) attempt([&] { dump(); });
        expectations_.report_repeats();
        for (Observer* observer : run_.options.observers) observer->end(*this);
        if (kept_ && !run_.diagnostics.has_errors()) kept_->share();
    }

    Value changing_param(uint32_t variable) override { return run_.options.changing_params.at(variable); }

    void issue(const Command& command, WalkState& state) override {
        note_current(*command.step);
        const auto* save = std::get_if<Save>(&command.work);
        if (save != nullptr ? !saver_.announce(*save, writes_to(save->source.resource))
                            : run_.options.discard_output && is_a<Print>(command)) {
            has_left_out_output_ = true;
            return;
        }
        try {
            dispatch(command, state);
            if (!is_serial_ || is_a<NoWork>(command)) return;
            for (Observer* observer : run_.options.observers) observer->after(command, state, *this);
        } catch (const Failure&) {
            throw;
        } catch (...) {
            end_run_at({command.step, state.position()});
        }
    }

    std::optional<HostArray> read(const Command& command, WalkState& state) override {
        note_current(*command.step);
        backlog_.drain();
        const View& source = std::get<ReadBack>(command.work).source;
        const StepPass origin = origin_of(command, state);
        const Turn turn{&place(command, state), origin.position};
        try {
            // A fill must not write to a buffer that its own formula has mapped.
            const HostArray data = filling_ == source.resource ? run_.session.read(turn, source)
                                                               : run_.session.borrow(turn, source);
            for (Observer* observer : run_.options.observers) observer->fetched(*command.step, data);
            return data;
        } catch (...) {
            end_run_at({command.step, state.position()});
        }
    }

    std::optional<Summary> summarize(const Command& command, Reduction wanted, WalkState& state) override {
        const View& source = std::get<ReadBack>(command.work).source;
        // Poison looks for its pattern in all that an `assert` reads.
        const bool is_watched = std::holds_alternative<AssertDecl>(command.step->action) &&
                                std::ranges::any_of(run_.options.observers, &Observer::looks_at_fetched);
        if (is_watched || !run_.session.can_summarize(source, wanted)) return std::nullopt;
        note_current(*command.step);
        backlog_.drain();
        const StepPass origin = origin_of(command, state);
        const Turn turn{&place(command, state), origin.position};
        try {
            return run_.session.summarize(turn, source, wanted);
        } catch (...) {
            end_run_at({command.step, state.position()});
        }
    }

    std::shared_ptr<const DataSource> open(const DataToOpen& data, WalkState& state) override {
        note_current(data.step);
        DataTarget target = data_target(data.view, run_.pipeline, data.rounds);
        target.warn = [&](const Diagnostic& found) {
            run_.diagnostics.report(at_position(found, state.position()), data.step.allow);
        };
        try {
            if (data.spec != nullptr) return open_described(data, target, state);
            return run_.options.update_golden ? nullptr
                                              : open_golden(saved_golden(data, target.warn), target);
        } catch (const Failure&) {
            throw;
        } catch (...) {
            end_run_at({&data.step, state.position()});
        }
    }

    void failed(const Diagnostic& diagnostic, const Step& step, WalkState& /*state*/) override {
        backlog_.drain();
        if (std::holds_alternative<AssertDecl>(step.action) &&
            diagnostic.status == ExitStatus::wrong_result) {
            ++run_.record.checks;
            ++run_.record.failed_checks;
        }
        // Added here for the note that `allow` does not apply. `report` then drops it as a repeat.
        run_.diagnostics.insist(diagnostic, step.allow, {.most_shown = saturated});
        throw RunEnded(diagnostic);
    }

    void discard(ResourceId resource, WalkState& /*state*/) override {
        if (kept_) kept_->forget(resource);
        if (!run_.options.observers.empty()) backlog_.drain();
        for (Observer* observer : run_.options.observers) observer->discarded(resource, *this);
    }

    bool begin_pass(WalkState& state) override {
        const LoopPass& outermost = state.loops().front();
        note_current(*state.loops().back().loop);
        progress_.pass.store(outermost.pass, std::memory_order_relaxed);
        progress_.passes.store(outermost.passes.value_or(0), std::memory_order_relaxed);
        return true;
    }

    bool finished(const Step& step, WalkState& state) override {
        if (std::holds_alternative<AssertDecl>(step.action)) {
            ++run_.record.checks;
            run_.record.has_checked_data = run_.record.has_checked_data || has_read_back_;
        }
        for (size_t i = 0; i < dumped_.size(); ++i) dumped_[i] = state.resource(run_.options.dump[i]);
        for (Observer* observer : run_.options.observers) observer->passed(step, state);
        return step.id != run_.options.stop_after;
    }

    void opaque(const Step& step, WalkState& /*state*/) override {
        throw std::logic_error(step_phrase(step) + " was left unresolved");
    }

    std::optional<Path> finish_saves(const Step& /*loop*/) override {
        backlog_.drain();
        saver_.settle();
        return saver_.folder();
    }

    bool has_saved(const Path& path) override { return saver_.find(path) != nullptr; }

private:
    const Pipeline& pipeline() const override { return run_.pipeline; }
    Diagnostics& diagnostics() override { return run_.diagnostics; }
    Session& session() override { return run_.session; }
    HostArray read(const View& view) override { return run_.session.read({}, view); }
    uint64_t address_of(ResourceId buffer) override { return run_.session.address_of(buffer); }

    /// Reports what `work` throws. True when it finished.
    template <typename Work>
    bool attempt(const Work& work) {
        try {
            work();
            return true;
        } catch (const RunEnded& ended) {
            report(ended.diagnostic(), ended.by_driver());
        } catch (const Failure& failure) {
            report(failure.diagnostic(), false);
        } catch (const DriverError& cause) {
            report(cause.describe("the run"), true);
        }
        return false;
    }

    void report(const Diagnostic& problem, bool by_driver) {
        // After one error, a driver fails every call.
        if (driver_failed_) return;
        driver_failed_ = by_driver;
        run_.diagnostics.add(by_driver ? run_.session.blame(problem) : problem);
    }

    void note_current(const Step& step) { progress_.current.store(step.id + 1, std::memory_order_relaxed); }

    uint64_t& writes_to(ResourceId resource) { return writes_[run_.pipeline.memory_of(resource)]; }

    void dispatch(const Command& command, WalkState& state) {
        const Placement& placement = place(command, state);
        if (kept_ && kept_->takes_over(command, state))
            return kept_->restore_or(placement,
                                     [&] { perform(command, placement, origin_of(command, state)); });
        const auto* fill = std::get_if<Fill>(&command.work);
        if (fill != nullptr && loads_ahead(*fill))
            return load_ahead(*fill, placement, {command.step, state.position()});
        // A file that waited its turn would stay open, and data from the device would stay mapped.
        if (is_a<Expect>(command) || (fill != nullptr && !fill->data.files.empty())) backlog_.drain();
        // A crash is blamed on the step that the walk is at.
        if (is_a<Launch>(command) && std::get<Launch>(command.work).on_host) backlog_.drain();
        if (backlog_.is_empty()) return perform(command, placement, origin_of(command, state));
        backlog_.add({{command.step, state.position()}, [this, command, placement](const StepPass& origin) {
                          perform(command, placement, origin);
                      }});
    }

    /// Reads what the run has saved in place of any file that the data names.
    std::shared_ptr<const DataSource> open_described(const DataToOpen& data, const DataTarget& target,
                                                     WalkState& state) {
        DataSpec spec = *data.spec;
        auto next = data.files.begin();
        bool reads_own_save = false;
        walk_data(
            spec, [](const Expr&, const std::vector<Name>&) {},
            [&](FileData& file) {
                const Path& path = (next++)->path;
                if (const Saver::File* saved = await_save(path)) {
                    file.path.parts = {{absolute(saved->path).string()}};
                    reads_own_save = true;
                } else {
                    run_.record.inputs.insert(path);
                }
            });
        if (std::holds_alternative<FillDecl>(data.step.action))
            filling_ = run_.pipeline.memory_of(data.view.resource);
        std::shared_ptr<const DataSource> source =
            kept_ && !reads_own_save ? kept_->open(data, target, state) : open_data(spec, target, state);
        filling_.reset();
        return source;
    }

    DataFile saved_golden(const DataToOpen& data, const Warn& warn) {
        const DataFile& golden = data.files.front();
        const Saver::File* saved = await_save(golden.path);
        if (saved == nullptr) return golden;
        if (saved->source == data.view.resource && saved->source_writes == writes_to(saved->source)) {
            // Data always equals its own save, so a golden that the save has not replaced comes first.
            std::error_code absent;
            if (exists(golden.path, absent) && path_identity(golden.path) != path_identity(saved->path))
                return golden;
            warn(warning("golden-is-output", golden.span,
                         fmt::format("the run has saved '{}' itself, so it is compared with its own output",
                                     golden.path.string()))
                     .note("it is saved here", saved->saved_by->span)
                     .help("give the golden a path of its own; to compare with the save, write `equals: "
                           "{file: ...}`"));
        }
        return {saved->path, golden.format, golden.span};
    }

    /// Completes the file that the run saves in place of the input `path`; null if there is none.
    const Saver::File* await_save(const Path& path) {
        Saver::File* file = saver_.find(path);
        if (file == nullptr) return nullptr;
        backlog_.drain();
        saver_.publish(*file);
        return file;
    }

    const Placement& place(const Command& command, const WalkState& state) {
        const Placement& placement = scheduler_.place(command);
        has_read_back_ = has_read_back_ || is_a<ReadBack>(command);
        for (const Touch& touch : command.touches) writes_to(touch.resource) += touch.writes ? 1 : 0;
        if (checked_launches_ > 0 && is_a<Launch>(command)) {
            --checked_launches_;
        } else if (rules_) {
            rule_context_.look_at(command.step, &state);
            // A `print` or a `save` that was left out may be what orders two steps.
            rules_->check(command, has_left_out_output_ ? Placement() : placement);
        }
        return placement;
    }

    /// Spelling out the position would cost as much as a launch, so it is left out where nothing needs it.
    StepPass origin_of(const Command& command, const WalkState& state) const {
        const bool needs_position = run_.options.timed || is_a<Save>(command) || is_a<Expect>(command);
        return {command.step, needs_position ? state.position() : std::string()};
    }

    bool loads_ahead(const Fill& fill) const {
        // Handing less than this to a thread costs more than reading it.
        constexpr uint64_t least_bytes = 16 << 10;
        if (is_serial_ || !fill.data.is_file) return false;
        const uint64_t bytes = layout_of(fill.target, run_.pipeline).bytes();
        // A large table is read sooner by all cores together.
        constexpr uint64_t largest_table = 4 << 20;
        if (bytes > largest_table && is_table(format_of(fill.data.files.front()))) return false;
        return bytes >= least_bytes && suits_a_thread(fill.data.files.front(), bytes);
    }

    void load_ahead(const Fill& fill, const Placement& placement, StepPass pass) {
        const View& target = fill.target;
        const HostArray data = HostArray::allocate(layout_of(target, run_.pipeline));
        const auto load = [&run = run_, slot = target.slot, data, source = fill.data.source] {
            const PhaseTimer timer(run, "load", run.pipeline.resources[slot].name.text);
            source->produce({0, data.layout.count()}, data.data());
        };
        const auto write = [this, placement, target, data](const StepPass& origin) {
            run_.session.write({&placement, origin.position}, target, data);
        };
        backlog_.add({std::move(pass), write, threads_.submit(load), data.layout.bytes()});
    }

    void perform(const Command& command, const Placement& placement, const StepPass& origin) {
        const Turn turn{&placement, origin.position};
        std::visit(Overloaded{
                       [&](const Launch& work) { launch(turn, command, work); },
                       [&](const Fill& work) { fill(turn, work.target, *work.data.source); },
                       [&](const Copy& work) { run_.session.copy(turn, work.source, work.target); },
                       [&](const Save& work) { saver_.save(work, placement, origin); },
                       [&](const Print& work) { print(turn, work); },
                       [&](const Expect& work) { expectations_.judge(work, placement, origin); },
                       [](const ReadBack& /*comes through `read`*/) {},
                       [](const NoWork& /*work*/) {},
                   },
                   command.work);
    }

    void launch(const Turn& turn, const Command& command, const Launch& work) {
        if (work.on_host) return functions_.call(run_.session, turn, command, work);
        run_.session.launch(turn, command, work);
        ++run_.record.launches;
    }

    void fill(const Turn& turn, const View& target, const DataSource& source) {
        std::optional<PhaseTimer> timer;
        if (source.uniform_element().empty())
            timer.emplace(run_, "load", run_.pipeline.resources[target.resource].name.text);
        run_.session.fill(turn, target, source);
    }

    void print(const Turn& turn, const Print& work) {
        std::string text = work.text;
        const bool reads = work.source && work.source->region.count() > 0;
        // Even with nothing to read, it follows the kernels that may have printed.
        if (!reads && turn.placement->ticket.serial != 0) run_.session.wait(turn);
        if (work.source) {
            const std::string values =
                format_array(reads ? run_.session.borrow(turn, *work.source)
                                   : HostArray::allocate(layout_of(*work.source, run_.pipeline)));
            text += (values.find('\n') == std::string::npos ? " = " : " =\n") + values;
        }
        // A driver may leave the output of printf in the C library's buffer.
        std::fflush(stdout);
        if (run_.options.print) run_.options.print(text);
    }

    void dump() {
        for (size_t i = 0; i < dumped_.size(); ++i) {
            const View view = whole_view(run_.pipeline, dumped_[i]);
            const Name& name = run_.pipeline.resources[run_.options.dump[i]].name;
            const Path path = dump_path(name, run_.options);
            save_array({path, {}, name.span}, read(view), data_target(view, run_.pipeline).image);
            run_.record.saved.push_back(path);
        }
    }

    Run& run_;
    const bool is_serial_;
    Progress& progress_;
    HostFunctions& functions_;
    Scheduler scheduler_;
    RuleContext rule_context_;
    /// Absent when the dry run has checked everything.
    std::optional<CommandRules> rules_;
    /// How many of the coming launches the dry run has checked.
    uint64_t checked_launches_;
    FileThreads threads_;
    Saver saver_;
    Expectations expectations_;
    Backlog backlog_;
    std::optional<KeptData> kept_;
    /// The target of the fill whose data is being opened.
    std::optional<ResourceId> filling_;
    /// What the names in `RunOptions::dump` stand for.
    std::vector<ResourceId> dumped_;
    bool has_left_out_output_ = false;
    bool has_read_back_ = false;
    /// By resource: it grows whenever a command may write there.
    std::vector<uint64_t> writes_ = std::vector<uint64_t>(run_.pipeline.resources.size());
    bool driver_failed_ = false;
};

}  // namespace

RunRecord run_once(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, const DryRun& dry,
                   const RunOptions& options, Diagnostics& diagnostics) {
    SessionOptions wanted{options.serial,
                          options.timed && device.has_timer(),
                          0,
                          dry.signals,
                          options.memory,
                          options.is_watched,
                          dry.windows};
    for (const BuiltPipeline& other : built.others) wanted.timed = wanted.timed && other.device->has_timer();
    for (const Observer* observer : options.observers) {
        wanted.serial = wanted.serial || observer->needs_serial_run();
        wanted.margin_bytes = std::max(wanted.margin_bytes, observer->margin_bytes(device.profile()));
    }
    const auto own_progress = options.progress == nullptr ? std::make_unique<Progress>() : nullptr;
    Progress& progress = own_progress ? *own_progress : *options.progress;
    RunRecord record;
    diagnostics.attempt([&] {
        const SourceFiles sources(pipeline);
        sources.protect_early(pipeline, options);
        SaveForecast forecast = forecast_saves(pipeline, options);
        HostFunctions functions(pipeline, built.host_libraries, progress);
        const std::unique_ptr<Session> session = open_session(device, pipeline, built, progress, wanted);
        const double start = host_clock();
        Run run{pipeline, options, diagnostics, *session, sources};
        Executor(run, device.profile(), dry, progress, std::move(forecast), functions).execute();
        record = std::move(run.record);
        record.seconds = host_clock() - start;
    });
    return record;
}

}  // namespace clpipe
