#pragma once

#include <string>
#include <vector>

#include "engine/request.hpp"
#include "report/report.hpp"
#include "tune/search.hpp"

// What each subcommand does, apart from parsing its options. A command asks an engine, which it keeps in a
// worker, and hands the result to a renderer. Each has a folder of its own; `init` and `capture` are declared
// in theirs.

namespace clpipe {

struct RunSettings {
    Request request;
    bool timings = false;
    /// Empty for none.
    Path trace;
};

ExitStatus run_file(const RunSettings& settings, Report& report);

struct ValidateSettings {
    Request request;
    /// Warnings make a file invalid.
    bool strict = false;
    /// Checks the default parameters as well as the cases, because `run` would take those.
    bool with_defaults = false;
};

ExitStatus validate_files(const std::vector<Path>& files, ValidateSettings settings, Report& report);

enum class PlanFormat { text, json, dot, mermaid };

/// A pipeline with errors gets those and no plan.
ExitStatus plan_file(const Request& request, PlanFormat format, Report& report);

struct SuiteSettings {
    std::vector<Path> paths;
    /// Each case writes to a folder of its own under `request.mode.out`.
    Request request;
    std::vector<std::string> filters;
    /// "I/N"
    std::string shard = "1/1";
    /// Empty unless there are several. Each case runs on each, or with `spread` on one of them.
    std::vector<std::string> devices;
    bool spread = false;
    /// On each device.
    size_t jobs = 1;
    bool list = false;
    bool fail_fast = false;
    bool no_skip = false;
    /// Empty for none.
    Path junit;
};

ExitStatus run_suite(const SuiteSettings& settings, Report& report);

struct DiffSettings {
    /// The first run.
    Request request;
    /// How the second differs from it; what is empty stays the same.
    std::string against_device;
    std::string against_case;
    std::vector<std::string> against_assignments;
    /// The first then runs only plain kernels.
    bool against_specialized = false;
    Tolerance tolerance;
    std::vector<std::string> ignored;
};

ExitStatus diff_file(const DiffSettings& settings, Report& report);

struct BenchSettings {
    Request request;
    Repeats repeats;
    /// Both may be empty.
    Path baseline;
    Path save_baseline;
    double margin_percent = 10;
    std::optional<size_t> jobs;
};

ExitStatus bench_file(const BenchSettings& settings, Report& report);

struct TuneSettings {
    Request request;
    /// Empty unless there are several to share the search.
    std::vector<std::string> devices;
    Strategy strategy = Strategy::model;
    uint64_t seed = 0;
    /// Both limit the search, and not the timing of the finalists.
    std::optional<uint64_t> budget;
    std::optional<double> seconds;
    unsigned repeats = 7;
    std::optional<size_t> jobs;
    /// Runs nothing, and searches among the results of the log.
    bool replays = false;
    /// Each may be empty.
    Path log;
    Path save;
    Path header;
    Path csv;
    Path picture;
};

ExitStatus tune_file(const TuneSettings& settings, Report& report);

/// What `tune --save` has written. Fails with `bad-tuning-file`.
std::vector<Winner> load_winners(const Path& path);

/// Lists the live devices, or only the one that the request picks. With `as_profile` it prints that device,
/// or else the default one, as a profile.
ExitStatus show_devices(const Request& request, bool as_profile, Report& report);

/// Prints the catalog's entry for a diagnostic code or an OpenCL error. An empty `topic` lists them all.
void explain(std::string_view topic, Report& report);

}  // namespace clpipe
