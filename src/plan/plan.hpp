// What `clpipe plan` shows: the commands that a run would enqueue, with their queues and edges. The planner
// walks the pipeline with no device and folds all the passes of a step into one node, so a plan is as long as
// the file and not as long as the run. Rendering is left to the report folder.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "route/router.hpp"
#include "specialize/specialize.hpp"

namespace clpipe {

/// The values that one thing takes over the passes of its loops.
class Folded {
public:
    void add(const std::string& value);
    const std::string& first() const { return distinct_.front(); }
    const std::string& last() const { return last_; }
    bool varies() const { return distinct_.size() > 1; }
    /// "8", "a | b", or "1 | 2 | 4 | ... | 512"
    std::string text() const;

private:
    std::vector<std::string> distinct_;
    std::string last_;
    bool has_more_ = false;
};

struct PlanDetail {
    std::string name;
    Folded value;
};

struct PlanEdge {
    /// The `number` of the enqueue that it follows.
    uint32_t from = 0;
    Reason reason = Reason::after;
    /// The two are in different passes of a loop that holds both.
    bool from_earlier_pass = false;
    /// Of a hazard; more than one when swaps change what a name stands for.
    std::set<ResourceId> resources;
    /// As it was first seen.
    std::string text;
};

/// Something that a step's variant assumes, or the reason why it does not.
struct PlanAssumption {
    /// "restrict", "aligned", "constant", "local" or "global"
    std::string_view kind;
    /// Empty for the last two kinds.
    std::string parameter;
    /// Of the last three, if it is assumed.
    std::string value;
    std::string obstacle;
};

struct PlanSpecialization {
    /// Counts from 1. It is 0 when the plain kernel runs, and `obstacle` then says why.
    uint32_t variant = 0;
    std::string obstacle;
    std::vector<PlanAssumption> assumptions;
};

/// The bytes of one resource that go from one holder to one device for a step.
struct PlanTransfer {
    /// Absent for the host, which holds what a fill has made.
    std::optional<uint32_t> from;
    uint32_t to = 0;
    /// Over all passes.
    uint64_t bytes = 0;
};

/// One step, or one read-back or transfer of a step, with all its passes folded together.
struct PlanNode {
    const Step* step = nullptr;
    /// "launch", "host", "fill", "copy", "save", "print", "expect", "read" and "transfer" are enqueues. The
    /// others are "swap", "set", "assert", "break", "loop", "group", "call" and "unknown".
    std::string_view kind;
    bool is_loop = false;
    /// Counts the enqueues from 1 in the order of the plan; 0 for any other node.
    uint32_t number = 0;
    /// "run saxpy", or "for t"
    std::string title;
    /// How often it happens; for a loop, its passes.
    uint64_t count = 0;
    /// False when device data decides how often.
    bool certain = true;
    std::vector<PlanDetail> details;
    std::vector<PlanDetail> arguments;
    std::optional<Launch> first_launch;
    std::optional<PlanTransfer> transfer;
    /// Absent unless the step asks for it.
    std::optional<PlanSpecialization> specialization;
    /// The most of any pass.
    uint64_t local_bytes = 0;
    uint64_t constant_bytes = 0;
    /// Both are empty with several devices, where each has queues of its own.
    std::set<uint32_t> queues;
    /// The numbers of the enqueues in its wait list.
    std::set<uint32_t> waits;
    std::vector<PlanEdge> edges;
    std::vector<PlanNode> body;
};

/// What a run would enqueue. It refers to the pipeline and the device that it was made from.
struct Plan {
    const Pipeline& pipeline;
    const DeviceProfile& device;
    std::vector<PlanNode> nodes;
    /// By device, if there are several: the bytes that it allocates of each resource.
    std::vector<std::map<ResourceId, Range>> held;

    uint64_t memory_bytes() const;
    /// Every struct that a buffer holds or a kernel takes, and those within them.
    std::vector<Type> structs() const;
};

/// `pipeline` has no errors.
Plan make_plan(const Pipeline& pipeline, const DeviceProfile& device, const Windows& windows = {});

void add_specialization(Plan& plan, const Specialization& specialization);

/// "a", or for a window "a[0:4096]".
std::string held_text(const Resource& resource, Range bytes);

/// "50 passes", "3 times" or "never"; empty for a step that happens exactly once.
std::string frequency_text(const PlanNode& node);

}  // namespace clpipe
