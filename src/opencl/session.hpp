#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "expr/reduce.hpp"
#include "opencl/build.hpp"
#include "opencl/device_memory.hpp"
#include "opencl/progress.hpp"
#include "opencl/record.hpp"

namespace clpipe {

/// Takes some elements of an array. Several threads call it at once.
using ChunkSink = std::function<void(Range elements, const std::byte* bytes)>;

/// Takes a pointer to the first element of each of some views, which is null for an empty one.
using Borrower = std::function<void(std::span<void* const> pointers)>;

struct SessionOptions {
    /// Each command ends before the next begins.
    bool serial = false;
    bool timed = false;
    /// Extra bytes before and after each buffer, which no kernel is meant to touch.
    uint64_t margin_bytes = 0;
    /// By step: another queue is known to wait for it.
    std::vector<bool> signals;
    /// Makes memory outlive the session, which then has no margins. By resource: what to use, or null for the
    /// session to allocate it and leave it there.
    std::vector<MemoryPtr>* memory = nullptr;
    /// Another process reads the progress, so it has to show when each step's first command ends.
    bool is_watched = true;
};

/// When a command runs. With no placement it belongs to no step: it follows all earlier commands, and
/// the call waits for it.
struct Turn {
    const Placement* placement = nullptr;
    /// The pass, for the timings.
    std::string_view position;
};

enum class Margin { before, after };

/// One device's share of one run: its queues, its buffers and images, and its kernels. A call that
/// gives no data may return before the device has done the work. Any of them may throw `DriverError`,
/// also for an earlier command.
class DeviceSession {
public:
    /// Allocates every resource, with undefined contents. It keeps `progress` up to date. `built` may be
    /// empty for a pipeline with no kernels.
    DeviceSession(Device& device, const Pipeline& pipeline, const BuiltPipeline& built, Progress& progress,
                  const SessionOptions& options);
    /// Waits for the device.
    ~DeviceSession();

    /// Also when it was not asked for, if the driver needs it.
    bool is_serial() const;
    /// Since the context and the programs were ready.
    double seconds() const;

    void launch(const Turn& turn, const Command& command, const Launch& launch);
    void fill(const Turn& turn, const View& target, const DataSource& source);
    void write(const Turn& turn, const View& target, const HostArray& data);
    void copy(const Turn& turn, const View& source, const View& target);

    /// Waits for all that the turn follows, and lets `borrower` work on contiguous views of buffers.
    void lend(const Turn& turn, const std::vector<ViewUse>& uses, const Borrower& borrower);
    /// Waits for all that the turn follows.
    void wait(const Turn& turn);
    HostArray read(const Turn& turn, const View& source);
    /// Like `read`, but it may be the device's own memory: drop it before anything writes to that buffer.
    HostArray borrow(const Turn& turn, const View& source);
    /// Starts a read. The result waits for the data, and any thread may call it.
    std::function<HostArray()> read_later(const Turn& turn, const View& source);
    /// Holds only a few chunks at once if it can.
    void read_in_chunks(const Turn& turn, const View& source, const ChunkSink& sink);
    /// Whether `summarize` is possible, and faster than a read.
    bool can_summarize(const View& source, Reduction wanted) const;
    /// Reduces the numbers on the device. Nothing if the host has to do it after all.
    std::optional<Summary> summarize(const Turn& turn, const View& source, Reduction wanted);

    uint64_t margin_bytes() const;
    /// A buffer under an image has none before it.
    std::vector<Margin> margins_of(ResourceId buffer) const;
    /// `bytes` is as long as a margin. Both wait for the device.
    void write_margin(ResourceId buffer, Margin margin, std::span<const std::byte> bytes);
    void read_margin(ResourceId buffer, Margin margin, std::span<std::byte> bytes);
    /// Only on Oclgrind: the pointer that a kernel gets for a whole buffer.
    uint64_t address_of(ResourceId buffer) const;

    /// Waits for every command.
    void drain();
    /// After `drain`; empty unless the session is timed.
    std::vector<TimedCommand> take_timings();
    /// A driver reports a kernel's fault at whichever call comes next. This adds to the diagnostic of a
    /// `DriverError` what is known of its real cause: a failed event, or else the kernels in flight.
    Diagnostic blame(Diagnostic problem) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace clpipe
