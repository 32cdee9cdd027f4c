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
    /// As the dry run has chosen them.
    Windows windows;
};

/// When a command runs. With no placement it belongs to no step: it follows all earlier commands, and
/// the call waits for it.
struct Turn {
    const Placement* placement = nullptr;
    /// The pass, for the timings.
    std::string_view position;
};

enum class Margin { before, after };

/// The queues, the buffers and images, and the kernels of one run. A call that gives no data may return
/// before the device has done the work. Any of them may throw `DriverError`, also for an earlier command.
class Session {
public:
    /// Waits for the device.
    virtual ~Session() = default;

    /// Also when it was not asked for, if the driver needs it.
    virtual bool is_serial() const = 0;

    virtual void launch(const Turn& turn, const Command& command, const Launch& launch) = 0;
    virtual void fill(const Turn& turn, const View& target, const DataSource& source) = 0;
    virtual void write(const Turn& turn, const View& target, const HostArray& data) = 0;
    virtual void copy(const Turn& turn, const View& source, const View& target) = 0;

    /// Waits for all that the turn follows, and lets `borrower` work on contiguous views of buffers.
    virtual void lend(const Turn& turn, const std::vector<ViewUse>& uses, const Borrower& borrower) = 0;
    /// Waits for all that the turn follows.
    virtual void wait(const Turn& turn) = 0;
    virtual HostArray read(const Turn& turn, const View& source) = 0;
    /// Like `read`, but it may be the device's own memory: drop it before anything writes to that buffer.
    virtual HostArray borrow(const Turn& turn, const View& source) = 0;
    /// Starts a read. The result waits for the data, and any thread may call it.
    virtual std::function<HostArray()> read_later(const Turn& turn, const View& source) = 0;
    /// Holds only a few chunks at once if it can.
    virtual void read_in_chunks(const Turn& turn, const View& source, const ChunkSink& sink) = 0;
    /// Whether `summarize` is possible, and faster than a read.
    virtual bool can_summarize(const View& source, Reduction wanted) const = 0;
    /// Reduces the numbers on the device. Nothing if the host has to do it after all.
    virtual std::optional<Summary> summarize(const Turn& turn, const View& source, Reduction wanted) = 0;

    virtual uint64_t margin_bytes() const = 0;
    /// A buffer under an image has none before it.
    virtual std::vector<Margin> margins_of(ResourceId buffer) const = 0;
    /// `bytes` is as long as a margin. Both wait for the device.
    virtual void write_margin(ResourceId buffer, Margin margin, std::span<const std::byte> bytes) = 0;
    virtual void read_margin(ResourceId buffer, Margin margin, std::span<std::byte> bytes) = 0;
    /// Only on Oclgrind: the pointer that a kernel gets for a whole buffer.
    virtual uint64_t address_of(ResourceId buffer) const = 0;

    /// Waits for every command.
    virtual void drain() = 0;
    /// The same at the end of the run. It adds the timings, if it is timed, and the bytes moved to `record`.
    virtual void finish(RunRecord& record) = 0;
    /// A driver reports a kernel's fault at whichever call comes next. This adds to the diagnostic of a
    /// `DriverError` what is known of its real cause: a lost device, a failed event, or else the kernels in
    /// flight.
    virtual Diagnostic blame(Diagnostic problem) const = 0;
};

/// For the pipeline's devices, of which `device` is the first. The resources have undefined contents. It
/// keeps `progress` up to date. `built` may be empty for a pipeline with no kernels.
std::unique_ptr<Session> open_session(Device& device, const Pipeline& pipeline, const BuiltPipeline& built,
                                      Progress& progress, const SessionOptions& options);

}  // namespace clpipe
