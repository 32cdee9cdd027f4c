#include "opencl/queue/feeder.hpp"

#include <chrono>
#include <span>
#include <utility>

#include "opencl/run.hpp"

namespace clpipe {
namespace {

constexpr uint32_t ring_size = 1024;

cl::NDRange driver_range(const Size3& size, unsigned dimensions) {
    if (dimensions == 1) return {size[0]};
    return dimensions == 2 ? cl::NDRange(size[0], size[1]) : cl::NDRange(size[0], size[1], size[2]);
}

/// Being woken takes as long as ten enqueues, so it sleeps only when the other thread has stalled.
void await_change(const std::atomic<uint32_t>& count, uint32_t seen) {
    if (count.load() != seen) return;
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (count.load() == seen && std::chrono::steady_clock::now() < give_up) {
        // Yielding here would cost a whole time slice on a busy machine.
    }
    count.wait(seen);
}

}  // namespace

void enqueue_kernel(const cl::CommandQueue& queue, const cl::Kernel& kernel, const NDRange& range,
                    const std::vector<cl::Event>* waits, cl::Event* event) {
    queue.enqueueNDRangeKernel(
        kernel, range.offset == Size3{} ? cl::NullRange : driver_range(range.offset, range.dimensions),
        driver_range(range.global, range.dimensions),
        range.local ? driver_range(*range.local, range.dimensions) : cl::NullRange, waits, event);
}

void Feeder::add(const PlainLaunch& launch) {
    if (!thread_.joinable()) {
        ring_.resize(ring_size);
        thread_ = std::thread(&Feeder::feed, this);
    }
    has_work_ = true;
    push(launch);
}

void Feeder::push(const PlainLaunch& launch) {
    await_change(submitted_, added_ - ring_size);
    ring_[added_ % ring_size] = launch;
    ++added_;
    added_.notify_one();
}

void Feeder::catch_up() {
    for (uint32_t seen = submitted_; seen != added_; seen = submitted_) await_change(submitted_, seen);
    has_work_ = false;
    if (refusal_) std::rethrow_exception(std::exchange(refusal_, nullptr));
}

void Feeder::stop() noexcept {
    if (!thread_.joinable()) return;
    push({});
    thread_.join();
    has_work_ = false;
}

/// A launch with no kernel ends it.
void Feeder::feed() {
    for (bool ended = false; !ended;) {
        await_change(added_, submitted_);
        const PlainLaunch& launch = ring_[submitted_ % ring_size];
        ended = launch.kernel == nullptr;
        try {
            if (!ended && !refusal_) submit(launch);
        } catch (...) {
            refusal_ = std::current_exception();
        }
        ++submitted_;
        submitted_.notify_one();
    }
}

void Feeder::submit(const PlainLaunch& launch) {
    try {
        for (const PlainLaunch::NewValue& value : std::span(launch.values.data(), launch.value_count)) {
            const cl_int status =
                clSetKernelArg(launch.kernel->get(), value.index, value.size, value.bytes.data());
            if (status != CL_SUCCESS) throw cl::Error(status, "clSetKernelArg");
        }
        enqueue_kernel(*launch.queue, *launch.kernel, launch.range, nullptr, nullptr);
    } catch (...) {
        end_run_at({launch.step, {}});
    }
}

}  // namespace clpipe
