// One graph over several devices. Each device has its own allocations, and the `Router` turns each command
// into tasks for them: the transfers that it needs, and then its own work.
//
// For each resource, a `Residency` says which bytes are current where. The host is one more holder: a fill
// only makes a `Parcel`, and a device gets those bytes when it needs them. A launch needs what the footprints
// of its part may read, and also what they may write, since a footprint is only a bound and the part then
// becomes the only holder of all of it (split.hpp). Data goes from one device to another through the host, as
// a fetch and a send, because contexts of different vendors share nothing.
//
// Like the scheduler, the router knows nothing of drivers, so the dry run and `plan` see the transfers that a
// run makes. `TaskScheduler` puts the tasks on queues, and part_kernels.hpp adapts the kernels that need it.

#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "route/residency.hpp"
#include "route/split.hpp"

namespace clpipe {

/// One enqueue on one device.
struct DeviceTask {
    enum class Kind {
        /// The command as it is.
        command,
        /// A part of a launch, or all of it.
        launch,
        /// Reads `view` into the parcel.
        fetch,
        /// Writes `view` from the parcel.
        send,
        /// Copies `view` to `target`.
        copy,
    };

    Kind kind = Kind::command;
    uint32_t device = 0;
    /// Only their resources and directions count.
    std::vector<Touch> touches;
    /// Both are contiguous.
    View view;
    View target;
    std::shared_ptr<Parcel> parcel;
    /// Of `view` in the parcel, in bytes.
    uint64_t offset = 0;
    /// Why a transfer is needed, such as "the argument 'src' may be read".
    std::string reason;
    /// As in `LaunchPart`.
    KernelId kernel;
    Range items;
};

struct Route {
    /// Fetches come first, so that all devices start on them at once.
    std::vector<DeviceTask> tasks;
    /// For a read that no one device can serve: the parcels that hold it, in order. Bytes that nothing has
    /// written are in none.
    std::vector<Holding> gathered;
    /// As in `Split`.
    bool is_guess = false;
};

/// What a device has had to hold of a resource.
struct Reach {
    Range bytes;
    /// A step that needs it in one piece, if any does.
    const Step* whole_for = nullptr;
};

/// By device: the buffers of which it holds only a stretch, because the whole would not fit.
using Windows = std::vector<std::map<ResourceId, Range>>;

class Router {
public:
    /// `pipeline` has several devices. A dry run has no windows yet.
    explicit Router(const Pipeline& pipeline, Windows windows = {});

    /// For a walk with no device. It calls one of the functions below, all of which may fail.
    Route route(const Command& command);

    // `step` is null for the work of an observer.

    Route launch(const Step& step, const Launch& launch);
    /// Whether a fill of `target` can be a parcel. Any other goes through `in_place`.
    bool takes_parcel(const View& target) const;
    Route fill(const Step* step, const View& target, const std::shared_ptr<Parcel>& parcel);
    Route copy(const Step* step, const View& source, const View& target);
    /// It leaves the data where it is.
    Route read(const View& source);
    /// The device that can serve a read alone.
    std::optional<uint32_t> only_holder(const View& source) const;
    /// For any other command. It runs on its step's device, or else on the one that has most of its data.
    Route in_place(const Step* step, const std::vector<ViewUse>& uses);

    // For a library, whose memory comes and stays on the first device.

    void start_on_first(ResourceId memory);
    Route return_to_first(ResourceId memory);

    /// By device.
    const std::vector<std::map<ResourceId, Reach>>& reach() const { return reach_; }
    /// The launches whose footprints it has had to work out.
    uint64_t analyses() const { return analyses_; }

private:
    std::vector<Range> ranges_of(const View& view) const;
    std::vector<View> views_of(ResourceId memory, Range bytes) const;
    void reach_for(uint32_t device, ResourceId memory, Range bytes, const Step* step);
    void reach_whole(uint32_t device, ResourceId resource, const Step* step);
    std::vector<Holding> fetch(ResourceId memory, const Holding& holding, const std::string& reason);
    void bring(uint32_t device, ResourceId memory, Range bytes, const std::string& reason);
    void drop_parcels();
    Route finish();

    const Pipeline& pipeline_;
    Windows windows_;
    /// By resource.
    std::vector<Residency> residency_;
    std::vector<std::map<ResourceId, Reach>> reach_;
    /// By `split_key`.
    std::unordered_map<std::string, Split> splits_;
    uint64_t analyses_ = 0;

    // Of the current command.
    Route route_;
    std::vector<std::pair<ResourceId, Range>> brought_;
};

}  // namespace clpipe
