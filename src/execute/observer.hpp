#pragma once

#include "pipeline/walk.hpp"

namespace clpipe {

/// A run as an observer sees it between two commands, while the device is idle.
class ObservedRun {
public:
    virtual ~ObservedRun() = default;

    virtual const Pipeline& pipeline() const = 0;
    virtual Diagnostics& diagnostics() = 0;
    virtual HostArray read(const View& view) = 0;
    /// Only on Oclgrind: the pointer that a kernel gets for a whole buffer, as its log shows it.
    virtual uint64_t address_of(ResourceId buffer) = 0;
};

/// The one way to hook into a run. A `Failure` that an observer throws ends the run.
class Observer {
public:
    virtual ~Observer() = default;

    /// The buffers and images exist, and no step has run.
    virtual void begin(ObservedRun& /*run*/) {}
    /// The device has finished `command`.
    virtual void after(const Command& /*command*/, WalkState& /*state*/, ObservedRun& /*run*/) {}
    /// However the run ended. The device may have failed, so there is no data to read.
    virtual void end(ObservedRun& /*run*/) {}
};

}  // namespace clpipe
