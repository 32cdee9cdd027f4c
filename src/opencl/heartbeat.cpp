#include "opencl/heartbeat.hpp"

#include <utility>

#include "opencl/driver/handles.hpp"

namespace clpipe {
namespace {

bool wait_a_second(const std::stop_token& stop) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    return !stop.stop_requested();
}

// It makes a queue and releases it in turn, and never both at once: PoCL-Remote 7.1 may still write to the
// stack of a call that has returned, which harms nothing while the thread sleeps.
void keep_asking(const std::stop_token& stop, const Device::Handles& device,
                 std::atomic<bool>& has_answered) {
    cl_command_queue queue = nullptr;
    while (wait_a_second(stop)) {
        if (queue != nullptr) {
            clReleaseCommandQueue(std::exchange(queue, nullptr));
        } else {
            // A failure is an answer too, and the calls of the run will meet it.
            Diagnostics().attempt(
                [&] { queue = clCreateCommandQueue(device.context()(), device.device(), 0, nullptr); });
        }
        has_answered = true;
    }
}

}  // namespace

// It counts its sleeps and reads no clock, so the time for which this process is stopped is not held against
// the daemon.
Heartbeat::Heartbeat(const Device& device, std::function<void(unsigned silent_seconds)> beat)
    : asker_(keep_asking, std::cref(device.handles()), std::ref(has_answered_)),
      counter_([this, beat = std::move(beat)](const std::stop_token& stop) {
          for (unsigned silent = 0; wait_a_second(stop); beat(silent))
              silent = has_answered_.exchange(false) ? 0 : silent + 1;
      }) {}

}  // namespace clpipe
