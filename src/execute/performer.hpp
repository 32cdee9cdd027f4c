#pragma once

#include <memory>
#include <optional>

#include "execute/host/expectations.hpp"
#include "execute/host/saver.hpp"
#include "opencl/launcher.hpp"
#include "opencl/memory/transfers.hpp"

namespace clpipe {

/// The data of a `fill` or an `expect`.
struct Payload {
    std::shared_ptr<const DataSource> source;
    /// In place of `source`, once a worker has produced it.
    std::optional<HostArray> data;
};

/// Carries out commands that have been placed.
class Performer {
public:
    Performer(Run& run, Queues& queues, Launcher& launcher, Transfers& transfers, Saver& saver,
              Expectations& expectations);

    /// `origin` needs its position only for a save, for an `expect` and in a profiled run.
    void perform(const Command& command, const Placement& placement, const Payload& payload,
                 const StepPass& origin);
    /// With `may_borrow`, the result may be the device's own memory.
    HostArray read_back(const View& source, const Placement& placement, const StepPass& origin,
                        bool may_borrow);

private:
    template <typename Work>
    void on_device(const Placement& placement, const StepPass& origin, const View* moved, const Work& work);
    void print(const Print& print, const Placement& placement, const StepPass& origin);

    Run& run_;
    Queues& queues_;
    Launcher& launcher_;
    Transfers& transfers_;
    Saver& saver_;
    Expectations& expectations_;
};

}  // namespace clpipe
