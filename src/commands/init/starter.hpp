// `init` makes a starter pipeline in four stages. program.cpp finds the macros, extensions and version of
// OpenCL C that make the sources compile. sizes.cpp guesses a launch for each kernel, and adjusts it until
// the bounds check is silent. text.cpp writes the pipeline. init.cpp validates that text as any other
// pipeline, and leaves out each kernel that fails, so nothing is written that clpipe would refuse.

#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "device/profile.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe {

struct InitSettings {
    std::vector<Path> sources;
    /// Empty for every kernel.
    std::vector<std::string> kernels;
    /// Each is "NAME" or "NAME=VALUE".
    std::vector<std::string> defines;
    std::vector<Path> includes;
    /// Empty to look for a version that compiles.
    std::string standard;
    /// Empty for standard output.
    Path output;
};

/// The devices that the starter is meant for; none for any device.
using StarterTargets = std::span<const DeviceProfile>;

/// The sources, with what it took to compile them.
struct StarterProgram {
    ProgramRecipe recipe;
    /// The macros among the recipe's whose values are guesses.
    std::set<std::string> guessed_defines;
    bool guessed_standard = false;
    /// The extensions and optional features that a device must have.
    std::set<std::string> features;
    std::shared_ptr<const ProgramInfo> info;
    /// Kernels that exist only with other macros or extensions, each with the names of those.
    std::map<std::string, std::string> hidden_kernels;
};

/// It has the kernels that `settings` name, or else at least one. Otherwise it adds every reason to
/// `problems`, and throws `AlreadyReported`.
StarterProgram read_starter_program(const InitSettings& settings, StarterTargets targets,
                                    Diagnostics& problems);

/// A device with no known limit, and no optional feature but `features`.
DeviceProfile device_with(const std::set<std::string>& features);

/// `factor * n^power + extra`, so that sizes still fit together when the user changes `n`.
struct Amount {
    uint64_t factor = 1;
    unsigned power = 0;
    uint64_t extra = 0;

    uint64_t at(uint64_t n) const;
    std::string text() const;
};

/// The guess for a parameter, or for a field of a struct that is passed by value.
struct StarterArgument {
    std::string name;
    /// Of a value, or of the elements behind a pointer, where `void` counts as `float`.
    Type type;
    /// The elements behind a pointer, or the value of each integer in `type`.
    Amount amount;
    /// The value as text, where `type` holds no integer.
    std::string real;
    /// Of a struct. It then has no value of its own.
    std::vector<StarterArgument> fields;
};

struct StarterLaunch {
    const KernelInfo* kernel = nullptr;
    /// The work-items on each axis, before they are rounded up to whole groups.
    Amount side{1, 1};
    NDRange range;
    /// One for each parameter.
    std::vector<StarterArgument> arguments;
};

struct Starter {
    uint64_t n = 0;
    std::vector<StarterLaunch> launches;
};

Starter choose_sizes(const StarterProgram& program, std::span<const KernelInfo* const> kernels,
                     StarterTargets targets);

/// The least value that each `device.` property must have for the launches to fit.
std::map<std::string, uint64_t> limits_needed(const StarterProgram& program, const Starter& starter);

bool holds_integer(const TypeInfo& type);

/// Relative paths are written as seen from `folder`.
std::string starter_text(const StarterProgram& program, const Starter& starter, const Path& folder);

}  // namespace clpipe
