#pragma once

#include <optional>
#include <string>
#include <vector>

#include "execute/execute.hpp"
#include "opencl/build.hpp"
#include "pipeline/resolve.hpp"

namespace clpipe {

enum class Sanitize {
    off,
    full,
    /// For a second try, after Oclgrind has broken down with that check on.
    without_uninitialised
};

/// Runs of one built pipeline, for timing.
struct Repeats {
    unsigned warm_up = 1;
    unsigned timed = 10;
};

/// How `tune` runs one configuration. The warm-up run is the one that checks it.
struct Trial {
    /// Step ids. With none, every launch is timed.
    std::vector<std::string> timed;
    /// The time to beat, if there is one yet. Its runs end early once it has clearly lost.
    std::optional<double> best_seconds;
    /// Every run is checked. Otherwise a timed run ends with the last of the timed steps.
    bool is_final = false;
};

/// The best configuration that `tune` has found for one problem on one device.
struct Winner {
    /// The file's name, with no folder.
    std::string pipeline;
    std::string device;
    /// The params that were not tuned.
    std::vector<Param> problem;
    std::vector<Param> configuration;
};

/// What to check or run. It is plain data, so that it can be sent to a worker.
struct Request {
    Path file;
    /// Empty for the defaults.
    std::string case_name;
    /// Each is "NAME=VALUE", and wins over the case.
    std::vector<std::string> assignments;
    /// These win over both.
    std::vector<Param> params;
    /// Those of `--tuned`. The one that fits best replaces the defaults.
    std::optional<std::vector<Winner>> winners;
    /// Each is "NAME=FILE", and takes the place of a buffer or an image.
    std::vector<std::string> bound_files;
    std::vector<std::string> allow;
    /// An index, a type or part of a name; empty for CLPIPE_DEVICE, or else the default device.
    std::string device;
    /// Each is "NAME=CHOICE" for one of the file's `devices`. It wins over `device`, which wins over the
    /// file.
    std::vector<std::string> named_devices;
    /// As for `keep_to_daemon`.
    std::optional<uint32_t> only_daemon;
    /// Names or files of profiles to check against, in place of a live device. "NAME=" in front limits one to
    /// that device.
    std::vector<std::string> profiles;
    /// A name of a device that the file lacks is meant for another file.
    bool has_other_files = false;
    BuildOptions build;
    /// Wins over the file's.
    std::optional<double> timeout;

    // The rest matters only to a run.
    RunMode mode;
    Sanitize sanitize = Sanitize::off;
    /// A step's `id`, and names of buffers and images.
    std::string stop_after;
    std::vector<std::string> dump;
    /// Keeps the time of each single command, and not only those of the steps.
    bool timeline = false;
    std::optional<Repeats> repeats;
    std::optional<Trial> trial;
    /// Asks for `Engine::survey` in place of a run.
    bool surveys = false;
};

/// Gives one value of a configuration to the request: to its param, or else to the `specialize` axis.
void configure(Request& request, const Param& value, const Document& document);

/// Whether the request's case or one of its assignments gives the param `name` a value.
bool sets_param(const Request& request, const Document& document, const std::string& name);

/// Null for the defaults. Fails with `unknown-case`.
const Case* chosen_case(const Request& request, const Document& document);

/// The assignments that override parameters of `chosen`. Reports show them beside the case's name.
std::vector<std::string> overrides_of(const Case& chosen, const Request& request);

/// Adds the request's `stop_after` and `dump` to its mode. Fails if `pipeline` has no such names.
RunOptions run_options(const Request& request, const Pipeline& pipeline);

}  // namespace clpipe
