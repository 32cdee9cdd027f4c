#include "engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/words.hpp"
#include "device/profile_file.hpp"
#include "engine/timing.hpp"
#include "engine/winners.hpp"
#include "execute/functions/compile.hpp"
#include "execute/host/paths.hpp"
#include "execute/observer.hpp"
#include "execute/sanitize/sanitizer.hpp"
#include "frontend/reflect.hpp"

namespace clpipe {
namespace {

/// A file's `timeout` is meant for its run, and says little about how long a cold build takes.
constexpr double least_build_seconds = 60;

Job resolve_job(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound,
                const DeviceProfile& device, bool offline) {
    const Document& document = *loaded.document;
    Job job{.diagnostics = loaded.diagnostics};
    ResolveOptions options{chosen_case(request, document), request.assignments, request.allow, offline,
                           bound};
    for (const Param& each : request.params) options.bound.push_back({each.name, each.name.span, each.value});
    for (const std::string& each : request.bound_files)
        job.diagnostics.attempt([&] { options.bound.push_back(bound_file(each)); });
    Resolution resolution = resolve(document, device, options, job.diagnostics);
    job.pipeline = std::move(resolution.pipeline);
    job.open_constraints = std::move(resolution.open_constraints);
    if (resolution.unmet) job.unmet = {resolution.unmet->text, resolution.unmet->test->span};
    return job;
}

/// Gives `request` the winner that fits it, if it has any.
Job resolve_and_walk(const Loaded& loaded, Request& request, const std::vector<Bound>& bound,
                     const DeviceProfile& device, bool offline) {
    Job job = resolve_job(loaded, request, bound, device, offline);
    std::optional<Diagnostic> misfit;
    if (request.winners) {
        Request tuned = request;
        misfit = take_winner(tuned, *loaded.document, device.name, job.pipeline.params);
        Job tuned_job = resolve_job(loaded, tuned, bound, device, offline);
        if (misfit && tuned_job.diagnostics.has_errors() && !job.diagnostics.has_errors()) {
            misfit->message =
                "--tuned has no winner for this problem, and the nearest does not fit it, so the defaults "
                "are used";
        } else {
            request = std::move(tuned);
            job = std::move(tuned_job);
        }
    }
    job.build_options = request.build;
    if (misfit) job.diagnostics.report(*misfit, job.pipeline.allow);
    if (!job.unmet) job.dry = dry_run(job.pipeline, device, job.diagnostics);
    return job;
}

/// Such a kernel may pass today and fail tomorrow, so it must not win.
void refuse_hazards(Diagnostics& diagnostics) {
    diagnostics.revise([](Diagnostic& each) {
        for (const Code hazard : {Code("data-race"), Code("divergent-barrier"), Code("copy-not-awaited"),
                                  Code("driver-group-size"), Code("unset-local-memory")}) {
            if (each.code == hazard) each.severity = Severity::error;
        }
        return true;
    });
}

void check_all_sources(Job& job, const DeviceProfile& device) {
    for (const Program& program : job.pipeline.programs) {
        if (program.info) check_sources(job.pipeline, program, device, job.diagnostics);
    }
}

void finish_checks(Job& job, const Document& document) {
    // The parser warns before the file's `allow` is known.
    job.diagnostics.revise([&](const Diagnostic& each) {
        return each.severity == Severity::error || !job.pipeline.allow.covers(each.code);
    });
    job.diagnostics.sort_by_line(*document.source);
}

void check_timer(const Device& device, const Request& request, Diagnostics& diagnostics,
                 const AllowList& allow) {
    if (!request.mode.timed || device.has_timer()) return;
    const std::string message =
        fmt::format("{} has no timer, so its commands cannot be timed", device.profile().name);
    const std::string help = "pick another --device, or time the whole run";
    if (request.repeats) return diagnostics.add(error("no-timer", {}, message).help(help));
    diagnostics.report(warning("no-timer", {}, message).help(help), allow);
}

void add_times(const Pipeline& pipeline, const RunRecord& record, const std::vector<bool>& measured,
               Outcome& outcome) {
    for (const StepTime& time : outcome.times.emplace_back(step_times(record.commands))) {
        const Step& step = pipeline.steps[time.step];
        outcome.steps[time.step] = {{step.label, step.span}, measured[time.step]};
    }
}

/// The first run that needs the device to itself. A driver for a CPU may compile at a kernel's first launch,
/// which takes longer than the build, so there the warm-ups of several engines overlap if memory allows.
uint64_t first_exclusive_run(const Pipeline& pipeline, const Repeats& repeats, bool is_cpu) {
    constexpr uint64_t most_shared_bytes = uint64_t{256} << 20U;
    uint64_t bytes = 0;
    for (const Resource& each : pipeline.resources) bytes = saturating_add(bytes, each.layout.bytes());
    return is_cpu && bytes <= most_shared_bytes ? repeats.warm_up : 0;
}

}  // namespace

void drop_predictions(Diagnostics& diagnostics) {
    diagnostics.drop_what_the_run_checks();
    diagnostics.revise([](const Diagnostic& each) {
        return each.severity == Severity::error || each.status != ExitStatus::wrong_result;
    });
}

Loaded load(const Path& file) {
    Loaded loaded;
    loaded.document = load_document(file, loaded.diagnostics);
    return loaded;
}

ExitStatus Job::status() const {
    if (diagnostics.has_errors()) return diagnostics.status();
    return unmet ? ExitStatus::skipped : ExitStatus::ok;
}

Job check_offline(const Loaded& loaded, const Request& request, const DeviceProfile& profile,
                  const std::vector<Bound>& bound) {
    Request tuned = request;
    Job job = resolve_and_walk(loaded, tuned, bound, profile, true);
    if (!job.unmet) check_all_sources(job, profile);
    finish_checks(job, *loaded.document);
    return job;
}

Engine::Engine(const Request& request, Listener& listener, void* context) : listener_(listener) {
    if (request.sanitize != Sanitize::off)
        oclgrind_ = std::make_unique<Oclgrind>(request.sanitize == Sanitize::full);
    const std::string selector = oclgrind_            ? "Oclgrind"
                                 : context != nullptr ? request.device
                                                      : live_selector(request.device);
    device_ = std::async(std::launch::async,
                         [selector, context] { return std::make_unique<Device>(selector, context); });
    libclang_ = std::async(std::launch::async, preload_libclang);
}

Device* Engine::open(Diagnostics& found) {
    for (const Diagnostic& each : found.all()) listener_.found(each);
    listener_.doing("starting the OpenCL driver");
    try {
        return &device();
    } catch (const Failure& failure) {
        if (found.has_errors()) {
            found.not_checked("everything that needs a device, because " + failure.diagnostic().message);
        } else {
            found.add(failure.diagnostic());
        }
        return nullptr;
    }
}

Job Engine::prepare(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound) {
    return check_and_build(loaded, request, bound, false);
}

Job Engine::prepare_run(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound) {
    return check_and_build(loaded, request, bound, true);
}

Job Engine::check_and_build(const Loaded& loaded, const Request& asked, const std::vector<Bound>& bound,
                            bool will_run) {
    Request request = asked;
    const Document& document = *loaded.document;
    listener_.limit(request.timeout);
    listener_.doing("checking the pipeline", {document.source});
    if (std::ranges::any_of(document.resources, &ResourceDecl::is_image) || has_calls(document.steps))
        device().query_image_formats();
    const DeviceProfile& profile = device().profile();
    Job job = resolve_and_walk(loaded, request, bound, profile, false);
    if (request.trial) refuse_hazards(job.diagnostics);
    if (!job.unmet) check_timer(device(), request, job.diagnostics, job.pipeline.allow);
    if (job.status() == ExitStatus::ok && request.mode.guard && !oclgrind_)
        check_guarded_allocations(job.pipeline, profile, job.diagnostics);
    if (job.diagnostics.has_errors()) {
        check_all_sources(job, profile);
    } else if (!job.unmet) {
        build(job, request, will_run);
    }
    finish_checks(job, document);
    return job;
}

void Engine::build(Job& job, const Request& request, bool will_run) {
    if (job.pipeline.timeout && !request.timeout)
        listener_.limit(std::max(*job.pipeline.timeout, least_build_seconds));
    for (const Diagnostic& each : job.diagnostics.all()) listener_.found(each);
    const std::vector<Program>& programs = job.pipeline.programs;
    std::vector<std::string> labels(programs.size());
    std::ranges::transform(programs, labels.begin(), &Program::label);
    if (!programs.empty()) listener_.doing("building " + listing(labels), programs[0].source.span);
    // A search would push all else out of the cache, and to export a binary PoCL compiles it a second time.
    BuildOptions options = request.build;
    options.use_cache = options.use_cache && !request.trial;
    job.built = build_pipeline(device(), job.pipeline, options, job.diagnostics);
    Diagnostics of_host;
    if (will_run) job.built.host_libraries = build_host_libraries(job.pipeline, request.build, of_host);
    job.has_host_errors = of_host.has_errors();
    job.diagnostics.merge(of_host);
    for (const Program& program : programs) {
        if (!will_run && program.source.is_host())
            check_sources(job.pipeline, program, device().profile(), job.diagnostics);
    }
    if (job.diagnostics.has_errors()) return;
    check_built(job.pipeline, device().profile(), job.dry, job.built.kernels, job.diagnostics);
}

RunRecord Engine::execute(const Job& job, const Request& request, RunOptions options,
                          Diagnostics& diagnostics) {
    const auto start_clock = [&] {
        listener_.limit(request.timeout ? request.timeout : job.pipeline.timeout);
    };
    options.before_second_run = start_clock;
    options.print = [&](const std::string& text) { listener_.printed(text + "\n"); };
    options.progress = listener_.executing(job.pipeline);
    diagnostics = job.diagnostics.continued([this](const Diagnostic& each) { listener_.found(each); });
    start_clock();
    RunRecord record =
        oclgrind_ ? simulate(job, options, diagnostics)
                  : clpipe::execute(device(), job.pipeline, job.built, job.dry, options, diagnostics);
    listener_.limit(request.timeout);
    listener_.doing("finishing the run");
    return record;
}

/// Oclgrind would take poison for written data, and cannot see the host compare unwritten memory. So where a
/// check could pass on such memory, a run with poison follows the one that the sanitizer watches.
RunRecord Engine::simulate(const Job& job, RunOptions options, Diagnostics& diagnostics) {
    const Pipeline& pipeline = job.pipeline;
    const std::unique_ptr<Observer> sanitizer = make_sanitizer(*oclgrind_);
    const bool wants_poison = std::exchange(options.poison, false) || options.update_golden;
    options.guard = false;
    options.observers.push_back(sanitizer.get());
    RunRecord record = clpipe::execute(device(), pipeline, job.built, job.dry, options, diagnostics);
    if (!wants_poison || record.checks == 0 || diagnostics.has_errors() ||
        std::ranges::all_of(pipeline.resources, &Resource::has_init) || !may_run_again(record, diagnostics))
        return record;
    options.poison = true;
    options.observers.pop_back();
    options.print = nullptr;
    options.before_second_run();
    return clpipe::execute(device(), pipeline, job.built, job.dry, options, diagnostics);
}

void Engine::run_job(const Job& job, const Request& request, Outcome& outcome) {
    RunOptions options = run_options(request, job.pipeline);
    options.measured = measured_steps(job.pipeline, request.trial);
    options.judges_undefined = request.trial && request.trial->is_final;
    const Repeats repeats = request.repeats.value_or(Repeats{0, 1});
    const bool is_cpu = device().profile().text("type") == "cpu";
    bool is_whole = true;
    for (uint64_t run = 0;
         run < uint64_t{repeats.warm_up} + repeats.timed && !outcome.diagnostics.has_errors(); ++run) {
        if (request.repeats && run == first_exclusive_run(job.pipeline, repeats, is_cpu))
            listener_.take_turn(is_cpu);
        Diagnostics found;
        RunRecord record = execute(job, request, options, found);
        if (request.trial) refuse_hazards(found);
        outcome.diagnostics.merge(found);
        if (options.timed && device().has_timer() && run >= repeats.warm_up)
            add_times(job.pipeline, record, options.measured, outcome);
        if (is_whole) outcome.record = std::move(record);
        if (!request.trial || request.trial->is_final) continue;
        if (has_lost(work_seconds(outcome), request.trial->best_seconds)) break;
        options.stop_after = last_outermost_step(job.pipeline, options.measured);
        is_whole = false;
    }
    if (request.timeline) return;
    outcome.record->commands.clear();
    outcome.record->phases.clear();
}

Outcome Engine::run(const Loaded& loaded, const Request& request) {
    Outcome outcome{.diagnostics = loaded.diagnostics};
    Diagnostics& diagnostics = outcome.diagnostics;
    diagnostics.contain([&] {
        if (!loaded.document) return;
        const double called = host_clock();
        // An unknown case is reported even if there is no device.
        chosen_case(request, *loaded.document);
        if (open(diagnostics) == nullptr) return;
        outcome.device = identity_of(device().profile());
        listener_.reached(outcome);

        const double opened = host_clock();
        const Job job = prepare_run(loaded, request);
        const double prepared = host_clock();
        diagnostics = job.diagnostics;
        outcome.params = job.pipeline.params;
        outcome.prepare_seconds = prepared - opened;
        outcome.unmet = job.unmet;
        if (request.trial) outcome.sources = SourceFiles(job.pipeline).find_identities();
        if (job.status() == ExitStatus::ok) {
            drop_predictions(diagnostics);
            listener_.reached(outcome);
            run_job(job, request, outcome);
        }
        if (outcome.record && request.timeline) {
            outcome.record->phases.push_back({"start the driver, check and build", called, prepared});
            outcome.record->phases.push_back({"execute", prepared, host_clock()});
        }
        if (!oclgrind_ || job.has_host_errors) return;
        diagnostics.revise([&](Diagnostic& each) {
            blame_simulator(each, job.pipeline);
            return true;
        });
    });
    outcome.status = outcome.unmet && !diagnostics.has_errors() ? ExitStatus::skipped : diagnostics.status();
    return outcome;
}

Outcome Engine::survey(const Loaded& loaded, const Request& request) {
    Outcome outcome{.diagnostics = loaded.diagnostics};
    outcome.diagnostics.contain([&] {
        if (open(outcome.diagnostics) == nullptr) return;
        const DeviceProfile& profile = device().profile();
        outcome.device = identity_of(profile);
        outcome.profile = export_profiles({&profile, 1});
        listener_.doing("checking the pipeline", {loaded.document->source});
        Job job = resolve_job(loaded, request, {}, profile, false);
        check_timer(device(), request, job.diagnostics, job.pipeline.allow);
        const auto has_errors = [](const Program& each) { return each.info && !each.info->errors.empty(); };
        if (!job.diagnostics.has_errors() && std::ranges::any_of(job.pipeline.programs, has_errors))
            build_pipeline(device(), job.pipeline, request.build, job.diagnostics);
        outcome.params = job.pipeline.params;
        outcome.sources = SourceFiles(job.pipeline).find_identities();
        // The defaults need not be one of the allowed configurations.
        for (const Diagnostic& each : job.diagnostics.all()) {
            if (each.severity == Severity::error && each.code != "constraint") outcome.diagnostics.add(each);
        }
    });
    outcome.status = outcome.diagnostics.status();
    return outcome;
}

}  // namespace clpipe
