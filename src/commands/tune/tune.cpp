#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "commands/tune/tuner.hpp"
#include "device/profile_file.hpp"
#include "report/run.hpp"
#include "report/tuning.hpp"

namespace clpipe {
namespace {

/// Seconds for a build, and again for a run, when neither `--timeout` nor the file gives a limit.
constexpr double default_trial_timeout = 60;

/// A search takes long, so whatever would keep its results from being written has to show first.
void check_tuning_outputs(const TuneSettings& settings, std::set<Path> taken) {
    for (const Path& path : {settings.log, settings.save, settings.header, settings.csv, settings.picture}) {
        if (path.empty()) continue;
        if (!taken.insert(path_identity(path)).second) {
            fail(error("bad-option", {},
                       fmt::format("'{}' is a source of the pipeline, or another output", path.string()))
                     .help("give each output a file of its own"));
        }
        if (path != settings.log) const AtomicFile unwritten(path, {});
    }
    const auto has_text = [](const Path& path) {
        std::error_code absent;
        return is_regular_file(path, absent) && file_size(path, absent) > 0;
    };
    if (has_text(settings.save)) load_winners(settings.save);
    if (has_text(settings.header) &&
        !read_file(settings.header, {}, saturated).starts_with(winner_header_start))
        refuse_tuning_file(settings.header, "was not written by `clpipe tune`",
                           "give --header a file of its own");
    // It may be one of the pipeline's inputs or goldens.
    if (has_text(settings.csv) &&
        read_file(settings.csv, {}, saturated).find(tuning_csv_columns) == std::string::npos)
        refuse_tuning_file(settings.csv, "was not written by `clpipe tune`", "give --csv a file of its own");
}

void show_tuning(const Tuning& tuning, const Metrics& metrics, const TuneSettings& settings, Report& report) {
    report.print(tuning_text(tuning, metrics));
    if (report.wants_json()) report.set_all(tuning_json(tuning, metrics));
    if (!tuning.finalists.empty()) {
        if (!settings.save.empty()) save_winner(settings.save, settings.request.file, tuning);
        if (!settings.header.empty()) write_file(settings.header, winner_header(tuning));
    }
    if (!settings.csv.empty()) write_file(settings.csv, tuning_csv(tuning, metrics));
    if (!settings.picture.empty()) write_file(settings.picture, tuning_picture(tuning));
}

ExitStatus conclude_tuning(const Tuning& tuning, Diagnostics findings, Report& report) {
    const std::vector<Attempt> ranking = tuning.ranking();
    if (!ranking.empty()) {
        if (!ranking[0].checked) {
            findings.not_checked(
                "the results: no `expect` or `assert` looked at them, so the best configuration may be a "
                "wrong one");
        }
        return report.conclude(findings);
    }
    std::optional<ExitStatus> worst;
    for (const Attempt& each : tuning.attempts) {
        if (each.status != ExitStatus::skipped) worst = std::max(worst.value_or(each.status), each.status);
    }
    if (!worst) return ExitStatus::skipped;
    const bool is_partial = tuning.attempts.size() < tuning.space.allowed.size();
    findings.add(error("no-winner", {},
                       fmt::format("none of {} passed", counted(tuning.attempts.size(), "configuration")))
                     .help(is_partial ? "raise --budget, or add `constraints` that rule these out"
                                      : "`clpipe run` with --set shows one failure in full")
                     .exits(*worst));
    return report.conclude(findings);
}

/// Gives the survey of the first device, or one that has failed.
Outcome survey_devices(const TuneSettings& settings, const std::shared_ptr<const Loaded>& loaded,
                       Pool& pool) {
    Request survey = settings.request;
    survey.surveys = survey.mode.timed = true;
    survey.repeats.emplace();
    std::vector<Outcome> found;
    const auto next = [&](size_t device) -> std::optional<Task> {
        if (device != found.size()) return std::nullopt;
        if (device > 0) survey.device = settings.devices[device];
        found.emplace_back();
        return Task{survey, loaded};
    };
    const auto handle = [&](size_t index, Answer answer) {
        found[index] = std::move(answer.outcome);
        return true;
    };
    pool.run(Pool::Course{next, handle, [](const Task& task, const Worker& worker) {
                              return progress_text(task, worker, 0, 1);
                          }});
    for (size_t i = 0; i < found.size(); ++i) {
        if (found[i].status != ExitStatus::ok) return found[i];
        const DeviceIdentity& first = *found[0].device;
        const DeviceIdentity& other = *found[i].device;
        if (other.name == first.name && other.driver == first.driver) continue;
        fail(error("bad-option", {},
                   fmt::format("one search needs one model and driver, but device {} is {} ({}), and device "
                               "{} is {} ({})",
                               settings.devices[0], first.name, first.driver.value_or("unknown"),
                               settings.devices[i], other.name, other.driver.value_or("unknown")))
                 .help("tune each by itself; one --save file holds the winners of both"));
    }
    if (found.empty()) fail(interruption());
    return found.front();
}

ExitStatus replay_log(const Document& document, const TuningLog& log, const TuneSettings& settings,
                      Report& report) {
    Tuning tuning{written_space(document, settings.request)};
    log.describe(tuning);
    const std::vector<Attempt> known = log.attempts_in(tuning.space);
    if (known.empty())
        refuse_tuning_file(settings.log, "has no result in this pipeline's space",
                           "give the pipeline that it is of");
    check_tuning_outputs(settings, {path_identity(document.path)});
    replay_search(settings, known, tuning);
    show_tuning(tuning, Metrics(document, tuning.space, nullptr), settings, report);
    return conclude_tuning(tuning, {}, report);
}

}  // namespace

ExitStatus tune_file(const TuneSettings& settings, Report& report) {
    const Request& request = settings.request;
    report.set("file", request.file.string());
    const auto loaded = std::make_shared<const Loaded>(load(request.file));
    if (!loaded->document || loaded->diagnostics.has_errors()) return report.conclude(loaded->diagnostics);
    const Document& document = *loaded->document;
    if (!document.tune) {
        fail(error("missing-key", {document.source}, "this pipeline has no `tune`")
                 .help("give the values to try, as in `tune: {space: {tile: [8, 16, 32]}}`"));
    }
    TuningLog log(settings.log, request.file);
    if (settings.replays) return replay_log(document, log, settings, report);

    Pool pool(report, {.captures = true, .default_timeout = default_trial_timeout, .take_turns = true},
              settings.jobs.value_or(default_builders()), std::max<size_t>(settings.devices.size(), 1));
    const Outcome found = survey_devices(settings, loaded, pool);
    if (found.status != ExitStatus::ok) return report.conclude(found.diagnostics);
    report.inform(devices_notice(found));

    const DeviceProfile device = parse_profiles("the device", found.profile).front();
    Tuning tuning{allowed_space(document, request, *found.params, device), *found.device};
    const Metrics metrics(document, tuning.space, &device);
    metrics.check();
    check_tuning_outputs(settings, found.sources);
    log.open(tuning, request);
    log.note_sources(found.sources);
    tuning.attempts = log.attempts_in(tuning.space);
    std::erase_if(tuning.attempts, [&](const Attempt& each) { return !tuning.space.allows(each.number); });
    tuning.reused = tuning.attempts.size();

    Tuner tuner(settings, loaded, tuning, log, pool);
    tuner.search();
    tuner.choose_winner();
    show_tuning(tuning, metrics, settings, report);
    if (interrupting_signal() != 0) return report.refuse(interruption());
    return tuner.is_stopped() ? report.conclude(tuner.findings())
                              : conclude_tuning(tuning, tuner.findings(), report);
}

}  // namespace clpipe
