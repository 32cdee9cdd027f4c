#pragma once

#include "device/profile.hpp"

namespace clpipe {

/// The ways in which drivers want to be treated differently. No other file looks at a driver's name.
struct DriverTraits {
    /// Buffers are host memory, so mapping one costs nothing and any staging is a wasted copy.
    bool maps_for_free = false;
    /// An enqueue keeps the host busy for longer than a small kernel the device, and a core is free for it.
    bool has_slow_enqueue = false;
    /// Oclgrind: it is not thread-safe, takes filled data for uninitialised, and needs the source.
    bool is_simulator = false;
    /// PoCL compiles every kernel of a program, used or not, when it is asked for the binary.
    bool compiles_on_export = false;
};

DriverTraits traits_of(const DeviceProfile& device);

}  // namespace clpipe
