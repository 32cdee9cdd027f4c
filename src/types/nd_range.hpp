#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace clpipe {

/// x first.
using Size3 = std::array<uint64_t, 3>;

/// Saturates.
uint64_t volume(const Size3& size);
/// "64" or "[16, 16]"
std::string to_string(const Size3& size, unsigned dimensions);

/// Dimensions that are not used have size 1 and offset 0.
struct NDRange {
    unsigned dimensions = 1;
    Size3 global{1, 1, 1};
    /// Absent when the driver chooses.
    std::optional<Size3> local;
    Size3 offset{0, 0, 0};

    bool operator==(const NDRange&) const = default;
};

}  // namespace clpipe
