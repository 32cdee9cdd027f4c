#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "opencl/driver/opencl.hpp"
#include "pipeline/step.hpp"
#include "types/nd_range.hpp"

namespace clpipe {

/// The NDRange call for `kernel` as its arguments stand. `waits` and `event` may be null.
void enqueue_kernel(const cl::CommandQueue& queue, const cl::Kernel& kernel, const NDRange& range,
                    const std::vector<cl::Event>* waits, cl::Event* event);

/// A launch with no event and no wait list, of which only a few small values are new.
struct PlainLaunch {
    struct NewValue {
        cl_uint index = 0;
        cl_uint size = 0;
        std::array<std::byte, 16> bytes;
    };

    const Step* step = nullptr;
    const cl::CommandQueue* queue = nullptr;
    const cl::Kernel* kernel = nullptr;
    NDRange range;
    size_t value_count = 0;
    std::array<NewValue, 4> values;
};

/// Enqueues launches from a thread of its own. A GPU's driver takes longer over an enqueue than the
/// device over a small kernel, so in a long loop any work of ours between two enqueues would be lost time.
class Feeder {
public:
    Feeder() = default;
    Feeder(const Feeder&) = delete;
    Feeder& operator=(const Feeder&) = delete;
    ~Feeder() { stop(); }

    /// Its queue and its kernel must be left alone until `settle` or `stop`.
    void add(const PlainLaunch& launch);
    /// Waits until the driver has every launch. Throws `RunEnded` if it refused one.
    void settle() {
        if (has_work_) catch_up();
    }
    void stop() noexcept;

private:
    void push(const PlainLaunch& launch);
    void catch_up();
    void feed();
    static void submit(const PlainLaunch& launch);

    // What each of the two threads writes has a cache line of its own. The counts wrap around.
    alignas(64) std::atomic<uint32_t> added_ = 0;
    bool has_work_ = false;
    std::vector<PlainLaunch> ring_;
    std::thread thread_;
    alignas(64) std::atomic<uint32_t> submitted_ = 0;
    std::exception_ptr refusal_;
};

}  // namespace clpipe
