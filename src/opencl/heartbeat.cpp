#include "opencl/heartbeat.hpp"

#include <future>

namespace clpipe {

// It counts waits and reads no clock, so the time for which this process is stopped is not held against the
// daemon.
Heartbeat::Heartbeat(const Device& device, std::function<void(unsigned seconds)> silent)
    : thread_([&device, silent = std::move(silent)](const std::stop_token& stop) {
          constexpr std::chrono::seconds beat(1);
          for (std::this_thread::sleep_for(beat); !stop.stop_requested(); std::this_thread::sleep_for(beat)) {
              const std::future<void> answer = std::async(std::launch::async, [&] { device.ping(); });
              for (unsigned seconds = 1; answer.wait_for(beat) == std::future_status::timeout; ++seconds)
                  silent(seconds);
          }
      }) {}

}  // namespace clpipe
