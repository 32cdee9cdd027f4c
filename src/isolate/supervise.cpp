#include "isolate/supervise.hpp"

#include <fmt/format.h>

#include "isolate/interrupt.hpp"
#include "isolate/worker.hpp"

namespace clpipe {

ExitStatus supervise(Report& report, std::optional<double> timeout,
                     const std::function<ExitStatus(Watch&)>& work) {
    constexpr double quiet_seconds = 1;
    const InterruptScope interruptible;
    Worker worker([&](uint64_t /*task*/, Watch& watch) { return work(watch); });
    worker.start(0, report, timeout);
    while (true) {
        Worker::wait_for_any({&worker});
        if (interrupting_signal() != 0) {
            worker.abandon();
            return report.refuse(interruption());
        }
        if (const auto status = worker.attend()) return *status;
        if (const double seconds = worker.task_seconds(); seconds >= quiet_seconds) {
            report.progress(fmt::format("[{:.0f} s] {}", seconds, worker.progress_line()));
        }
    }
}

}  // namespace clpipe
