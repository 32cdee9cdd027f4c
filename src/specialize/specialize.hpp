// Variants of kernels that are built for what the pipeline knows. `specialize` walks the pipeline with no
// device, and keeps for each step the assumptions that all its launches share and that the kernel's `Leeway`
// allows. rewrite.cpp puts those into a copy of the program's text. The walk is only a forecast: a launch
// takes its step's variant if that `fits` its real arguments, and else the plain kernel.

#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "pipeline/command.hpp"

namespace clpipe {

/// The widest load of a GPU. Every device aligns its buffers to more.
constexpr uint64_t assumed_alignment_bytes = 16;

/// One thing that a variant may take for granted.
struct Assumption {
    enum class Kind { unaliased, aligned, constant, group, range };

    Kind kind = Kind::unaliased;
    /// For the first three kinds.
    size_t parameter = 0;
    /// A constant has its bits in the first of these.
    Size3 size{};
    Size3 offset{};
    /// Why it is not made; empty if it is.
    std::string obstacle;

    bool operator==(const Assumption&) const = default;
};

struct KernelVariant {
    KernelId kernel;
    const KernelInfo* info = nullptr;
    Leeway leeway;
    /// None has an obstacle.
    std::vector<Assumption> assumptions;
    /// Into `Specialization::programs`.
    uint32_t program = 0;
    /// Why it is not used after all, which only a device's compiler can tell.
    std::string obstacle;

    bool fits(const Launch& launch, const Pipeline& pipeline) const;
    /// Null if it makes none of that kind.
    const Assumption* find(Assumption::Kind kind) const;
};

struct SpecializedStep {
    /// Those that were considered.
    std::vector<Assumption> assumptions;
    /// Into `Specialization::variants`. If it is absent, `obstacle` says why.
    std::optional<uint32_t> variant;
    std::string obstacle;
};

struct Specialization {
    /// The steps that asked for it, and launch a kernel.
    std::map<StepId, SpecializedStep> steps;
    std::vector<KernelVariant> variants;
    /// Each has at most one variant of each of its kernels, under the kernel's own name.
    std::vector<Program> programs;
};

/// `by_default` is for the steps of which the file says nothing. `pipeline` has no errors. Only the launches
/// on the device `index` count, which `device` describes.
Specialization specialize(const Pipeline& pipeline, const DeviceProfile& device, bool by_default,
                          uint32_t index);

/// `text` with each of `variants` in place of its kernel. Every line keeps its number.
std::string rewrite(std::string text, const std::vector<const KernelVariant*>& variants,
                    const DeviceProfile& device);

}  // namespace clpipe
