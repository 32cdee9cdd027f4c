#pragma once

#include <optional>
#include <vector>

#include "pipeline/command.hpp"

namespace clpipe {

/// Bytes that a part of a launch may use through one argument. They are whole units of `unit_bytes`.
struct PartUse {
    /// As `Pipeline::memory_of` gives it.
    ResourceId memory;
    Range bytes;
    bool writes = false;
    const Parameter* parameter = nullptr;
};

/// What one device does of a launch.
struct LaunchPart {
    uint32_t device = 0;
    KernelId kernel;
    /// Along the last axis, counted from the range's offset.
    Range items;
    /// Reads come first.
    std::vector<PartUse> uses;
};

struct Split {
    /// None is empty. A step with one device has one.
    std::vector<LaunchPart> parts;
    /// Device data decides what the parts use, so only a run can tell whether they keep apart.
    bool is_guess = false;
};

/// The least that moves: an element of a buffer, or a pixel.
uint64_t unit_bytes(const Resource& memory);

/// `bytes`, widened to whole units.
Range whole_units(Range bytes, const Resource& memory);

/// Divides a launch among its step's devices, in whole work-groups, and finds each part's footprint. Fails
/// with `unsafe-split` unless no part can write what another reads or writes.
Split split_launch(const Step& step, const Launch& launch, const Pipeline& pipeline);

/// Equal for launches that `split_launch` treats alike.
std::string split_key(const Step& step, const Launch& launch, const Pipeline& pipeline);

}  // namespace clpipe
