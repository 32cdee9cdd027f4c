#include "commands/capture/capture.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "capture/capture.hpp"
#include "commands/capture/program.hpp"
#include "isolate/pool.hpp"
#include "pipeline/resolve/steps.hpp"
#include "report/console.hpp"

namespace clpipe {
namespace {

std::shared_ptr<trace::TraceControl> new_control(const Path& folder, const CaptureSettings& settings) {
    const std::string kernels =
        settings.kernels.empty() ? "" : fmt::format(" {} ", fmt::join(settings.kernels, " "));
    if (kernels.size() >= sizeof trace::TraceControl::kernels)
        fail(error("bad-option", {}, "too many kernels are named"));
    const Path path = folder / trace::control_file;
    write_file(path, std::string(sizeof(trace::TraceControl), '\0'));
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    void* const start =
        mmap(nullptr, sizeof(trace::TraceControl), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) fail(cannot_read(path, {}, errno).exits(ExitStatus::broken));
    close(file);
    auto* const control =
        new (start) trace::TraceControl{settings.most_bytes, settings.launches, !settings.output.empty()};
    std::ranges::copy(kernels, control->kernels.begin());
    return {control, [](trace::TraceControl* mapped) { munmap(mapped, sizeof *mapped); }};
}

/// Before the program runs, which may take long.
void prepare_output(const Path& folder) {
    std::error_code problem;
    if (is_directory(folder, problem) && !is_empty(folder, problem))
        fail(error("cannot-write", {}, fmt::format("the folder '{}' is not empty", folder.string()))
                 .help("remove it, or name another"));
    create_directories(folder, problem);
    if (!problem && access(folder.c_str(), W_OK) != 0) problem = {errno, std::generic_category()};
    if (problem)
        fail(error("cannot-write", {},
                   fmt::format("cannot write into '{}': {}", folder.string(), problem.message())));
}

capture::Ending ending_of(int wait_status, trace::Stop stop) {
    using capture::Ending;
    if (stop != trace::Stop::not_yet) return Ending::cut_short;
    // A shell that has started the program gives 128 and the signal.
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status) - 128;
    if (std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP}, signal) > 0)
        return Ending::crashed;
    return wait_status == 0              ? Ending::succeeded
           : signal > 0 && signal < NSIG ? Ending::killed
                                         : Ending::failed;
}

void report_stop(trace::Stop stop, const trace::TraceControl& control, const AllowList& allow,
                 Diagnostics& found) {
    if (stop != trace::Stop::size_limit && stop != trace::Stop::cannot_write) return;
    const bool is_limit = stop == trace::Stop::size_limit;
    const std::string reason =
        is_limit ? fmt::format("reached its limit of {} bytes", control.most_bytes)
                 : "could not be written: " + std::generic_category().message(control.error_number);
    found.report(
        warning("recording-stopped", {}, "the recording ended before the program, because it " + reason)
            .help(fmt::format("{}, or narrow the capture with --kernel or --launches",
                              is_limit ? "raise --max-size" : "set TMPDIR to a folder with more room")),
        allow);
    found.not_checked("all calls after the recording ended");
}

void report_summary(const capture::TraceVerdict& verdict, const CaptureSettings& settings, Report& report) {
    report.set("calls", verdict.calls);
    report.set("launches", verdict.launches);
    report.set("device_names", verdict.devices);
    if (verdict.calls == 0) return;
    const auto launches = [](uint64_t count) {
        return fmt::format("{} launch{}", count, count == 1 ? "" : "es");
    };
    const std::string findings = tally(verdict.diagnostics);
    std::string text =
        fmt::format("clpipe: {} in {}{}: {}\n", launches(verdict.launches), counted(verdict.calls, "call"),
                    verdict.devices.empty() ? "" : " on " + printable_line(listing(verdict.devices)),
                    findings.empty() ? "nothing found" : findings);
    if (const Path file = settings.output / "pipeline.yaml"; !settings.output.empty() && exists(file)) {
        report.set("pipeline", file.string());
        report.set("checks", verdict.written_checks);
        text +=
            fmt::format("clpipe: wrote {} with {} and {}\n", printable_line(file.string()),
                        launches(verdict.written_launches),
                        verdict.written_checks > 0 ? counted(verdict.written_checks, "check") : "no check");
    }
    report.inform(text);
}

ExitStatus status_of(const Diagnostics& found, bool strict) {
    const bool has_mistake = std::ranges::any_of(found.all(), [&](const Diagnostic& each) {
        return each.severity == Severity::error ? each.status == ExitStatus::invalid : strict;
    });
    return has_mistake ? ExitStatus::invalid : found.status();
}

}  // namespace

ExitStatus capture_program(const CaptureSettings& settings, Report& report) {
    capture::TraceToJudge given{.kernels = settings.kernels,
                                .profiles = requested_profiles(settings.request),
                                .output = settings.output,
                                .command = Path(settings.command[0]).filename()};
    Diagnostics refusals;
    for (const std::string& code : settings.request.allow) add_codes({{code, {}}}, given.allow, refusals);
    if (refusals.has_errors()) return report.conclude(refusals);
    if (!settings.output.empty()) prepare_output(settings.output);

    const TemporaryFolder folder;
    const std::shared_ptr<trace::TraceControl> control = new_control(folder.path(), settings);
    RecordedProgram program(settings.command, folder.path());
    const int wait_status = program.run(report.wants_json());
    // A child that outlives the program must not add to what is being read.
    const trace::Stop stop = control->stop.exchange(trace::Stop::program_ended);
    given.folder = folder.path();
    given.processes = control->processes;
    given.ending = ending_of(wait_status, stop);
    given.failure = wait_status != 0 ? ending_text(wait_status) : "";

    return supervise(report, {}, [&](const Request& /*sent*/, Watch& watch) {
        watch.doing("checking the capture");
        capture::TraceVerdict verdict = capture::judge_trace(given);
        Diagnostics& found = verdict.diagnostics;
        report_stop(stop, *control, given.allow, found);
        if (verdict.calls == 0) {
            const bool has_started = given.processes > 0 || stop != trace::Stop::not_yet;
            Diagnostic absence =
                error("nothing-captured", {},
                      stop != trace::Stop::not_yet ? "the recording ended before the first call"
                      : has_started ? "the program made no OpenCL call beyond the search for platforms"
                                    : "the program was never seen to use OpenCL: the layer did not start");
            if (!has_started) program.explain_absence(absence);
            found.add(absence.exits(ExitStatus::broken));
        }
        watch.diagnose(found);
        report_summary(verdict, settings, watch);
        return status_of(found, settings.strict);
    });
}

}  // namespace clpipe
