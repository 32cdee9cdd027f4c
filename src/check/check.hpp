// The rules: everything that can be found wrong with a resolved pipeline without running it.
//
// `dry_run` walks the pipeline with no device, as the executor will, and applies the rules to the
// declarations and to each command. `check_built` adds what only a driver knows about a built kernel.
// Where device data decides a value, or a loop is too long for the dry run, the executor applies the same
// `CommandRules` before each enqueue. The rules themselves are plain functions, listed in rules.hpp. A rule
// never guesses a limit that the profile lacks: it lists the check as not done.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "pipeline/walk.hpp"
#include "route/part_kernels.hpp"

namespace clpipe {

/// The most that a step's launches ask of their kernel.
struct LaunchPeak {
    uint64_t group_size = 0;
    uint64_t local_argument_bytes = 0;
};

/// What a dry run learned.
struct DryRun {
    /// Every command was known and checked, so that a real run need not check again.
    bool complete = true;
    /// Even when it is not, this many launches at the start were.
    uint64_t checked_launches = 0;
    /// By step: another queue waits for it, so its commands need events.
    std::vector<bool> signals;
    /// By step.
    std::vector<LaunchPeak> peaks;
    /// Both are empty for a pipeline with one device.
    Windows windows;
    std::vector<PartProgram> part_programs;
};

// Here `device` is the pipeline's only device. A pipeline with several has their profiles itself.

/// Runs every rule that needs no built program. It works on a pipeline with errors too.
/// What a device's own compiler would settle is left to `check_sources`.
DryRun dry_run(const Pipeline& pipeline, const DeviceProfile& device, Diagnostics& diagnostics);

/// Reports why a program would not build, and lists what only a compiler can judge. For a profile, or after a
/// live compiler has refused it.
void check_sources(const Pipeline& pipeline, const Program& program, const DeviceProfile& device,
                   Diagnostics& diagnostics);

/// The width of the band that `--guard` puts on each side of a buffer.
uint64_t guard_band_bytes(const DeviceProfile& device);

/// Reports buffers that fit the device only without their guard bands.
void check_guarded_allocations(const Pipeline& pipeline, const DeviceProfile& device,
                               Diagnostics& diagnostics);

/// What a driver says about a built kernel.
struct BuiltKernel {
    struct Argument {
        std::string name;
        std::string type;
        /// Absent for an argument passed by value.
        std::optional<AddressSpace> space;
    };

    uint64_t max_group_size = 0;
    uint64_t static_local_bytes = 0;
    uint32_t argument_count = 0;
    /// Empty when the driver does not tell.
    std::vector<Argument> arguments;
};

/// `kernels` parallels `Pipeline::kernels`, of which only those of the device `index` count.
void check_built(const Pipeline& pipeline, const DeviceProfile& device, const DryRun& dry,
                 const std::vector<BuiltKernel>& kernels, Diagnostics& diagnostics, uint32_t index = 0);

}  // namespace clpipe
