#pragma once

#include <memory>
#include <string>
#include <vector>

#include "commands/init/init.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe {

/// The sources, with what it took to compile them.
struct StarterProgram {
    ProgramRecipe recipe;
    /// The macros among the recipe's whose values are guesses.
    std::vector<std::string> guessed_defines;
    std::shared_ptr<const ProgramInfo> info;
};

/// Tries newer versions of OpenCL C, and values for macros that the sources leave undefined.
/// What still does not compile is in `info->errors`.
StarterProgram read_starter_program(const InitSettings& settings);

/// `factor * n^power + extra`, so that sizes still fit together when the user changes `n`.
struct Amount {
    uint64_t factor = 1;
    unsigned power = 0;
    uint64_t extra = 0;

    uint64_t at(uint64_t n) const;
    std::string text() const;
};

struct StarterLaunch {
    const KernelInfo* kernel = nullptr;
    NDRange range;
    /// For each parameter: the elements behind a pointer, or an integer's value.
    std::vector<Amount> amounts;
};

struct Starter {
    StarterProgram program;
    /// The work-items on each axis of every launch.
    uint64_t n = 0;
    std::vector<StarterLaunch> launches;
};

/// Guesses from the parameters' names, then adjusts until the bounds check finds nothing.
Starter choose_sizes(StarterProgram program, const std::vector<const KernelInfo*>& kernels);

/// A `void` pointer gets floats.
Type pointee_of(const Parameter& parameter);

/// Relative paths are written as seen from `folder`.
std::string starter_text(const Starter& starter, const Path& folder);

}  // namespace clpipe
