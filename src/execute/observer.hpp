#pragma once

#include "device/profile.hpp"
#include "pipeline/walk.hpp"

namespace clpipe {

class Session;
struct StepPass;

/// A run as an observer sees it between two commands, while the device is idle.
class ObservedRun {
public:
    virtual ~ObservedRun() = default;

    virtual const Pipeline& pipeline() const = 0;
    virtual Diagnostics& diagnostics() = 0;
    virtual Session& session() = 0;
    virtual HostArray read(const View& view) = 0;
    /// Only on Oclgrind: the pointer that a kernel gets for a whole buffer, as its log shows it.
    virtual uint64_t address_of(ResourceId buffer) = 0;
};

/// An `expect` that has been judged.
struct JudgedExpect {
    const StepPass& origin;
    const Expect& expect;
    const HostArray& got;
    /// Null when `got` is to become the golden.
    const Comparison* comparison = nullptr;
    /// Null unless it has failed. An observer may add what it knows of the cause.
    Diagnostic* mismatch = nullptr;
};

/// The one way to hook into a run. A `Failure` that an observer throws ends the run.
class Observer {
public:
    virtual ~Observer() = default;

    /// `after` is called only in a serial run, and a run is serial if any observer asks.
    virtual bool needs_serial_run() const { return true; }
    /// Otherwise the device may reduce what an `assert` reads, and `fetched` does not see it.
    virtual bool looks_at_fetched() const { return true; }
    /// The room that it needs before and after each buffer.
    virtual uint64_t margin_bytes(const DeviceProfile& /*device*/) const { return 0; }

    /// The buffers and images exist, and no step has run.
    virtual void begin(ObservedRun& /*run*/) {}
    /// `resource` is to count as unwritten again.
    virtual void discarded(ResourceId /*resource*/, ObservedRun& /*run*/) {}
    /// The device has finished `command`.
    virtual void after(const Command& /*command*/, WalkState& /*state*/, ObservedRun& /*run*/) {}
    /// The walk has left `step`, whose commands may still be in flight.
    virtual void passed(const Step& /*step*/, const WalkState& /*state*/) {}
    virtual void judged(const JudgedExpect& /*check*/, ObservedRun& /*run*/) {}
    /// An expression in `step` has read `data` from the device.
    virtual void fetched(const Step& /*step*/, const HostArray& /*data*/) {}
    /// The walk has come to its end.
    virtual void walked(ObservedRun& /*run*/) {}
    /// However the run ended. The device may have failed, so there is no data to read.
    virtual void end(ObservedRun& /*run*/) {}
};

}  // namespace clpipe
