#include "execute/executor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "execute/host/file_use.hpp"
#include "execute/observers/poison.hpp"
#include "opencl/driver/errors.hpp"
#include "opencl/queue/blame.hpp"

namespace clpipe {
namespace {

/// Null for a command that opens no data.
const DataSpec* data_spec_of(const Command& command) {
    if (const auto* fill = std::get_if<Fill>(&command.work)) return fill->data;
    const auto* expect = std::get_if<Expect>(&command.work);
    return expect != nullptr ? expect->equals : nullptr;
}

template <typename Kind>
bool is_a(const Command& command) {
    return std::holds_alternative<Kind>(command.work);
}

}  // namespace

Executor::Executor(Run& run, const BuiltPipeline& built, const DryRun& dry)
    : run_(run),
      is_serial_(run.is_serial()),
      log_(run.options.progress, run.pipeline.steps.size()),
      scheduler_(run.pipeline, {is_serial_ ? 1 : max_queues, run.options.profile}),
      checked_launches_(dry.checked_launches),
      allocations_(run),
      queues_(run, log_, dry.signals),
      launcher_(built, allocations_, queues_),
      transfers_(run, allocations_, queues_),
      saver_(run, transfers_, workers_),
      expectations_(run, scheduler_),
      performer_(run, queues_, launcher_, transfers_, saver_, expectations_),
      backlog_(run, performer_, workers_),
      dumped_(run.options.dump.begin(), run.options.dump.end()) {
    if (!dry.complete) checker_.emplace(run.pipeline, run.device.profile, run.diagnostics);
}

void Executor::execute() {
    const bool walked = attempt([&] {
        prepare_memory();
        for (Observer* observer : run_.options.observers) observer->begin(*this);
        walk(run_.pipeline, *this);
        backlog_.drain();
    });
    // What came before a failure still counts, as it would in a serial run.
    const bool settled = attempt([&] {
        if (driver_failed_) return saver_.settle();
        queues_.drain();
        transfers_.check_unmaps();
        walked ? saver_.finish() : saver_.settle();
    });
    if (settled && !driver_failed_) {
        attempt([&] {
            dump();
            run_.timeline.move_into(run_.record);
        });
    }
    expectations_.report_repeats();
    for (Observer* observer : run_.options.observers) observer->end(*this);
}

/// Reports what `work` throws. True when it finished.
template <typename Work>
bool Executor::attempt(const Work& work) {
    try {
        work();
        return true;
    } catch (const RunEnded& ended) {
        report(ended.diagnostic());
    } catch (const Failure& failure) {
        report(failure.diagnostic());
    } catch (const cl::Error& cause) {
        report(driver_error("the run", cause, {}));
    }
    return false;
}

void Executor::report(const Diagnostic& problem) {
    // After one error, a driver fails every call.
    if (driver_failed_) return;
    driver_failed_ = problem.code == "driver-error";
    run_.report(driver_failed_ ? blame(problem, run_.pipeline, queues_, log_.progress()) : problem);
}

void Executor::prepare_memory() {
    for (ResourceId id; id < run_.pipeline.resources.size(); ++id) {
        const Resource& resource = run_.pipeline.resources[id];
        if (!is_poisoned(run_, resource)) continue;
        calling_driver("marking '" + resource.name.text + "' as undefined", resource.name.span, [&] {
            queues_.aside(
                [&] { write_poison(transfers_, whole_view(run_.pipeline, id), resource.layout.type); });
        });
    }
    if (run_.options.guard) guard_bands_.emplace(run_, allocations_, queues_);
    if (run_.options.check_nan)
        nan_tracker_.emplace(run_, [this](const View& view) { return read_aside(view); });
}

void Executor::issue(const Command& command, WalkState& state) {
    note_current(*command.step);
    if (run_.options.discard_output && (is_a<Save>(command) || is_a<Print>(command))) return;
    try {
        dispatch(command, state);
        if (is_serial_) examine(command, state);
    } catch (const Failure&) {
        throw;
    } catch (...) {
        end_run_at({command.step, state.position()});
    }
}

void Executor::note_current(const Step& step) {
    log_.progress().current.store(step.id + 1, std::memory_order_relaxed);
}

void Executor::dispatch(const Command& command, WalkState& state) {
    const std::vector<DataFile> files = await_inputs(command, state);
    // Opening data may issue read-backs, so it comes before the placement.
    Payload payload = open_payload(command, state);
    const Placement& placement = place(command);
    if (const auto* save = std::get_if<Save>(&command.work)) saver_.announce(*save);
    if (loads_ahead(command, files)) {
        return backlog_.add_load(command, placement, std::move(payload), {command.step, state.position()});
    }
    // An `expect` asks the scheduler for writers, and a file that waits its turn would stay open.
    if (is_a<Expect>(command) || !files.empty()) backlog_.drain();
    if (backlog_.is_empty())
        return performer_.perform(command, placement, payload, origin_of(command, state));
    backlog_.add(command, placement, std::move(payload), {command.step, state.position()});
}

const Placement& Executor::place(const Command& command) {
    const Placement& placement = scheduler_.place(command);
    if (checked_launches_ > 0 && is_a<Launch>(command)) {
        --checked_launches_;
    } else if (checker_) {
        checker_->check(command, placement);
    }
    return placement;
}

/// Spelling out the position would cost as much as a launch.
StepPass Executor::origin_of(const Command& command, const WalkState& state) const {
    const bool needs_position = run_.options.profile || is_a<Save>(command) || is_a<Expect>(command);
    return {command.step, needs_position ? state.position() : std::string()};
}

/// The files that the command reads. It waits for those that this run saves.
std::vector<DataFile> Executor::await_inputs(const Command& command, WalkState& state) {
    std::vector<DataFile> files;
    if (const DataSpec* spec = data_spec_of(command)) {
        files = files_of(*spec, run_.pipeline.folder(), state);
    } else if (const auto* expect = std::get_if<Expect>(&command.work)) {
        files.push_back(expect->golden);
    }
    for (const DataFile& file : files) {
        if (!saver_.is_announced(file.path)) continue;
        backlog_.drain();
        saver_.publish(file.path);
    }
    return files;
}

Payload Executor::open_payload(const Command& command, WalkState& state) {
    const DataSpec* spec = data_spec_of(command);
    if (spec == nullptr) return {};
    const auto open = [&](DataTarget target) -> Payload {
        target.warn = [&](const Diagnostic& found) { run_.diagnostics.report(found, command.step->allow); };
        return {open_data(*spec, target, state)};
    };
    const auto* fill = std::get_if<Fill>(&command.work);
    if (fill == nullptr) return open(expected_target(std::get<Expect>(command.work), run_.pipeline));
    filling_ = fill->target.resource;
    Payload payload = open(data_target(fill->target, run_.pipeline));
    filling_.reset();
    return payload;
}

bool Executor::loads_ahead(const Command& command, const std::vector<DataFile>& files) const {
    // Handing less than this to a thread costs more than reading it.
    constexpr uint64_t least_bytes = 16 << 10;
    const auto* fill = std::get_if<Fill>(&command.work);
    if (is_serial_ || fill == nullptr || !std::holds_alternative<FileData>(fill->data->form)) return false;
    const uint64_t bytes = layout_of(fill->target, run_.pipeline).bytes();
    return bytes >= least_bytes && suits_a_worker(files.front(), bytes);
}

/// The checks of a serial run, on a command that has ended.
void Executor::examine(const Command& command, WalkState& state) {
    const auto* launch = std::get_if<Launch>(&command.work);
    if (guard_bands_ && launch != nullptr) guard_bands_->check(*launch, *command.step);
    if (nan_tracker_) nan_tracker_->check(command, {command.step, state.position()});
    if (is_a<NoWork>(command)) return;
    for (Observer* observer : run_.options.observers) observer->after(command, state, *this);
}

std::optional<HostArray> Executor::read(const Command& command, WalkState& state) {
    note_current(*command.step);
    backlog_.drain();
    const View& source = std::get<ReadBack>(command.work).source;
    const Placement& placement = place(command);
    try {
        return performer_.read_back(source, placement, origin_of(command, state),
                                    filling_ != source.resource);
    } catch (...) {
        end_run_at({command.step, state.position()});
    }
}

HostArray Executor::read_aside(const View& view) {
    HostArray data;
    queues_.aside([&] { data = transfers_.read(view); });
    return data;
}

void Executor::failed(const Diagnostic& diagnostic, const Step& step) {
    backlog_.drain();
    if (std::holds_alternative<AssertDecl>(step.action) && diagnostic.status == ExitStatus::wrong_result) {
        ++run_.record.checks;
        ++run_.record.failed_checks;
    }
    throw RunEnded(diagnostic);
}

bool Executor::begin_pass(WalkState& state) {
    const LoopPass& outermost = state.loops().front();
    note_current(*state.loops().back().loop);
    log_.progress().pass.store(outermost.pass, std::memory_order_relaxed);
    log_.progress().passes.store(outermost.passes.value_or(0), std::memory_order_relaxed);
    return true;
}

bool Executor::finished(const Step& step, WalkState& state) {
    if (std::holds_alternative<AssertDecl>(step.action)) ++run_.record.checks;
    for (size_t i = 0; i < dumped_.size(); ++i) dumped_[i] = state.resource(run_.options.dump[i]);
    return step.id != run_.options.stop_after;
}

void Executor::opaque(const Step& step) {
    throw std::logic_error(step_phrase(step) + " was left unresolved");
}

bool Executor::finish_saves() {
    backlog_.drain();
    saver_.settle();
    return true;
}

void Executor::dump() {
    for (size_t i = 0; i < dumped_.size(); ++i) {
        const View view = whole_view(run_.pipeline, dumped_[i]);
        const Name& name = run_.pipeline.resources[run_.options.dump[i]].name;
        const Path path = (run_.options.out / (name.text + ".npy")).lexically_normal();
        save_array({path, {}, name.span}, read_aside(view), data_target(view, run_.pipeline).image);
        run_.record.saved.push_back(path);
    }
}

}  // namespace clpipe
