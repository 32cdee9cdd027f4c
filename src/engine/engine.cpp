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
#include "opencl/remote.hpp"

namespace clpipe {
namespace {

/// A file's `timeout` is meant for its run, and says little about how long a cold build takes.
constexpr double least_build_seconds = 60;

/// A daemon answers a heartbeat in milliseconds while its cores are busy with a kernel, but not at all while
/// it builds.
constexpr unsigned stall_seconds = 20;
constexpr unsigned build_stall_seconds = 600;

/// One for each of the document's `devices`, or a single one for them all.
using Profiles = std::vector<const DeviceProfile*>;

Profiles profiles_of(const std::vector<Device*>& devices) {
    Profiles profiles(devices.size());
    std::ranges::transform(devices, profiles.begin(), [](const Device* each) { return &each->profile(); });
    return profiles;
}

Job resolve_job(const Loaded& loaded, const Request& request, const std::vector<Bound>& bound,
                const Profiles& devices, bool offline) {
    const Document& document = *loaded.document;
    Job job{.diagnostics = loaded.diagnostics};
    ResolveOptions options{chosen_case(request, document), request.assignments, request.allow, offline,
                           bound};
    for (const Param& each : request.params) options.bound.push_back({each.name, each.name.span, each.value});
    for (const std::string& each : request.bound_files)
        job.diagnostics.attempt([&] { options.bound.push_back(bound_file(each)); });
    for (size_t i = 0; i < devices.size() && devices.size() > 1; ++i)
        options.devices.push_back(named_device(document.devices[i].name.text, *devices[i]));
    Resolution resolution = resolve(document, *devices[0], options, job.diagnostics);
    job.unmet_on =
        (options.devices.empty() ? *devices[0] : options.devices[resolution.unmet_device].profile).name;
    job.pipeline = std::move(resolution.pipeline);
    job.open_constraints = std::move(resolution.open_constraints);
    if (resolution.unmet) job.unmet = {resolution.unmet->text, resolution.unmet->test->span};
    return job;
}

/// Gives `request` the winner that fits it, if it has any.
Job resolve_and_walk(const Loaded& loaded, Request& request, const std::vector<Bound>& bound,
                     const Profiles& devices, bool offline) {
    const DeviceProfile& device = *devices[0];
    Job job = resolve_job(loaded, request, bound, devices, offline);
    std::optional<Diagnostic> misfit;
    if (request.winners) {
        Request tuned = request;
        misfit = take_winner(tuned, *loaded.document, device.name, job.pipeline.params);
        Job tuned_job = resolve_job(loaded, tuned, bound, devices, offline);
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
            if (each.code == hazard) each.exits(ExitStatus::invalid).severity = Severity::error;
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

Job check_offline(const Loaded& loaded, const Request& request, const ProfileSet& profiles,
                  const std::vector<Bound>& bound) {
    if (!request.has_other_files) require_declared_devices(request, {&*loaded.document});
    Profiles devices;
    for (const DeviceDecl& each : loaded.document->devices) devices.push_back(&profiles.profile_for(&each));
    if (devices.empty()) devices.push_back(&profiles.profile_for(nullptr));
    Request tuned = request;
    Job job = resolve_and_walk(loaded, tuned, bound, devices, true);
    if (!job.unmet) check_all_sources(job, *devices[0]);
    finish_checks(job, *loaded.document);
    return job;
}

Engine::Engine(const Request& request, Listener& listener, void* context)
    : listener_(listener), choices_(request), context_(context) {
    if (request.only_daemon) keep_to_daemon(*request.only_daemon);
    if (request.sanitize != Sanitize::off)
        oclgrind_ = std::make_unique<Oclgrind>(request.sanitize == Sanitize::full);
    default_selector_ = oclgrind_            ? "Oclgrind"
                        : context != nullptr ? request.device
                                             : live_selector(request.device);
    devices_[{default_selector_, 0}] = std::async(
        std::launch::async,
        [selector = default_selector_, context] { return std::make_unique<Device>(selector, context); });
    libclang_ = std::async(std::launch::async, preload_libclang);
}

/// `name` is empty unless it is one of several.
Device& Engine::device_at(const std::string& selector, uint32_t index, const std::string& name) {
    auto& coming = devices_[{selector, index}];
    if (!coming.valid()) {
        coming = std::async(std::launch::deferred, [=, context = context_] {
            return std::make_unique<Device>(selector, context, index);
        });
    }
    Device& device = *coming.get();
    if (!device.daemon() || !listener_.ends_stalls()) return device;
    const std::string label =
        (name.empty() ? device.profile() : named_device(name, device.profile()).profile).name;
    heartbeats_.try_emplace(
        &device, device, [this, &device, label, since_build = 0U](unsigned silent) mutable {
            since_build = is_building_ ? 0 : since_build + 1;
            // A run that waits for another device would not notice this.
            if (device.is_lost()) return listener_.stalled(device.lost(label + " was lost"), true);
            if (silent < stall_seconds) return;
            listener_.stalled(device.lost(fmt::format("{} has not answered for {} s", label, silent)),
                              since_build >= stall_seconds || silent >= build_stall_seconds);
        });
    return device;
}

std::vector<Device*> Engine::devices_of(const Document* document) {
    if (document != nullptr && !choices_.has_other_files) require_declared_devices(choices_, {document});
    // The sanitizer has one device, which then stands for all.
    if (document == nullptr || document->devices.empty() || oclgrind_)
        return {&device_at(default_selector_, 0, "")};
    std::vector<Device*> devices;
    for (const DeviceDecl& declared : document->devices) {
        const std::string selector = live_selector(choices_, declared);
        try {
            devices.push_back(&device_at(selector, devices.size(), declared.name.text));
        } catch (const Failure& failure) {
            Diagnostic problem = failure.diagnostic();
            problem.message += fmt::format(" for '{}'", declared.name.text);
            if (selector == declared.choice.text) problem.span = declared.choice.span;
            fail(problem.help(
                fmt::format("--device {}=CHOICE chooses for this name alone", declared.name.text)));
        }
    }
    return devices;
}

Device* Engine::open(Diagnostics& found, const Document* document) {
    for (const Diagnostic& each : found.all()) listener_.found(each);
    listener_.doing("starting the OpenCL driver");
    try {
        return devices_of(document).front();
    } catch (const Failure& failure) {
        if (found.has_errors()) {
            found.not_checked("everything that needs a device, because " + failure.diagnostic().message);
        } else {
            found.add(failure.diagnostic());
        }
        return nullptr;
    }
}

/// Also says in `outcome` which devices those are.
bool Engine::open_for(const Document& document, Outcome& outcome) {
    if (open(outcome.diagnostics, &document) == nullptr) return false;
    for (const Device* device : devices_of(&document)) {
        outcome.devices.push_back(identity_of(device->profile()));
        outcome.devices.back().daemon = device->daemon();
    }
    outcome.device = outcome.devices.front();
    if (outcome.devices.size() == 1) outcome.devices.clear();
    for (size_t i = 0; i < outcome.devices.size(); ++i) {
        outcome.devices[i].label = document.devices[i].name.text;
        outcome.devices[i].choice = live_selector(choices_, document.devices[i]);
    }
    return true;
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
    const std::vector<Device*> devices = devices_of(&document);
    if (std::ranges::any_of(document.resources, &ResourceDecl::is_image) || has_calls(document.steps))
        std::ranges::for_each(devices, &Device::query_image_formats);
    const DeviceProfile& profile = devices[0]->profile();
    Job job = resolve_and_walk(loaded, request, bound, profiles_of(devices), false);
    job.device = devices[0];
    if (request.trial) refuse_hazards(job.diagnostics);
    for (const Device* device : devices) {
        if (!job.unmet) check_timer(*device, request, job.diagnostics, job.pipeline.allow);
    }
    if (job.status() == ExitStatus::ok && request.mode.guard && !oclgrind_)
        check_guarded_allocations(job.pipeline, profile, job.diagnostics);
    if (job.diagnostics.has_errors()) {
        check_all_sources(job, profile);
    } else if (!job.unmet) {
        build(job, devices, request, will_run);
    }
    // A daemon that has died fails each build, which is not the source's fault.
    for (const Device* device : job.diagnostics.has_errors() ? devices : std::vector<Device*>()) {
        if (!device->is_lost()) continue;
        job.diagnostics = {};
        job.diagnostics.add(device->lost(
            (job.pipeline.devices.empty() ? profile : job.pipeline.devices[device->index()].profile).name +
            " was lost before the first step"));
    }
    finish_checks(job, document);
    return job;
}

void Engine::build(Job& job, const std::vector<Device*>& devices, const Request& request, bool will_run) {
    if (job.pipeline.timeout && !request.timeout)
        listener_.limit(std::max(*job.pipeline.timeout, least_build_seconds));
    for (const Diagnostic& each : job.diagnostics.all()) listener_.found(each);
    const std::vector<Program>& programs = job.pipeline.programs;
    std::vector<std::string> labels;
    for (const Program& program : programs) {
        if (std::ranges::count(labels, program.label) == 0) labels.push_back(program.label);
    }
    if (!programs.empty()) listener_.doing("building " + listing(labels), programs[0].source.span);
    // A search would push all else out of the cache, and to export a binary PoCL compiles it a second time.
    BuildOptions options = request.build;
    options.use_cache = options.use_cache && !request.trial;
    build_on_all(job, devices, options);
    Diagnostics of_host;
    if (will_run) job.built.host_libraries = build_host_libraries(job.pipeline, request.build, of_host);
    job.has_host_errors = of_host.has_errors();
    job.diagnostics.merge(of_host);
    for (const Program& program : programs) {
        if (!will_run && program.source.is_host())
            check_sources(job.pipeline, program, job.device->profile(), job.diagnostics);
    }
    if (job.diagnostics.has_errors()) return;
    check_built(job.pipeline, job.device->profile(), job.dry, job.built.kernels, job.diagnostics);
    for (const BuiltPipeline& other : job.built.others) {
        check_built(job.pipeline, other.device->profile(), job.dry, other.kernels, job.diagnostics,
                    other.device->index());
    }
}

void Engine::build_on_all(Job& job, const std::vector<Device*>& devices, const BuildOptions& options) {
    is_building_ = true;
    job.built = build_pipeline(*devices[0], job.pipeline, options, job.diagnostics, job.dry.part_programs);
    for (Device* device : std::span(devices).subspan(1)) {
        if (job.diagnostics.has_errors()) break;
        job.built.others.push_back(
            build_pipeline(*device, job.pipeline, options, job.diagnostics, job.dry.part_programs));
    }
    is_building_ = false;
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
                  : clpipe::execute(*job.device, job.pipeline, job.built, job.dry, options, diagnostics);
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
    RunRecord record = clpipe::execute(*job.device, pipeline, job.built, job.dry, options, diagnostics);
    if (!wants_poison || record.checks == 0 || diagnostics.has_errors() ||
        std::ranges::all_of(pipeline.resources, &Resource::has_init) || !may_run_again(record, diagnostics))
        return record;
    options.poison = true;
    options.observers.pop_back();
    options.print = nullptr;
    options.before_second_run();
    return clpipe::execute(*job.device, pipeline, job.built, job.dry, options, diagnostics);
}

void Engine::run_job(const Job& job, const Request& request, Outcome& outcome) {
    RunOptions options = run_options(request, job.pipeline);
    options.measured = measured_steps(job.pipeline, request.trial);
    options.judges_undefined = request.trial && request.trial->is_final;
    const Repeats repeats = request.repeats.value_or(Repeats{0, 1});
    const bool is_cpu = job.device->profile().text("type") == "cpu" && !job.device->daemon();
    bool is_whole = true;
    for (uint64_t run = 0;
         run < uint64_t{repeats.warm_up} + repeats.timed && !outcome.diagnostics.has_errors(); ++run) {
        if (request.repeats && run == first_exclusive_run(job.pipeline, repeats, is_cpu))
            listener_.take_turn(is_cpu);
        Diagnostics found;
        RunRecord record = execute(job, request, options, found);
        if (request.trial) refuse_hazards(found);
        outcome.diagnostics.merge(found);
        if (options.timed && job.device->has_timer() && run >= repeats.warm_up)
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
        if (!open_for(*loaded.document, outcome)) return;
        listener_.reached(outcome);

        const double opened = host_clock();
        const Job job = prepare_run(loaded, request);
        const double prepared = host_clock();
        diagnostics = job.diagnostics;
        outcome.params = job.pipeline.params;
        outcome.prepare_seconds = prepared - opened;
        outcome.unmet = job.unmet;
        outcome.unmet_on = job.unmet_on;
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
        if (!open_for(*loaded.document, outcome)) return;
        const std::vector<Device*> devices = devices_of(&*loaded.document);
        outcome.profile = export_profiles({&devices[0]->profile(), 1});
        listener_.doing("checking the pipeline", {loaded.document->source});
        Job job = resolve_job(loaded, request, {}, profiles_of(devices), false);
        check_timer(*devices[0], request, job.diagnostics, job.pipeline.allow);
        const auto has_errors = [](const Program& each) { return each.info && !each.info->errors.empty(); };
        if (!job.diagnostics.has_errors() && std::ranges::any_of(job.pipeline.programs, has_errors))
            build_on_all(job, devices, request.build);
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
