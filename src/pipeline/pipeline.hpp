// A pipeline with its meaning worked out, and the one way to go through it. `resolve` (resolve.hpp) turns
// a `Document` into a `Pipeline` for one device and one set of parameters: names are bound, sizes and types
// known, and arguments matched to kernels. Loops stay loops. `walk` (walk.hpp) then runs the host's side of
// the steps, and hands each `Command` to a `Visitor`. The dry run, `plan` and the executor are all such
// visitors, which is why a dry run predicts the run.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/profile.hpp"
#include "document/document.hpp"
#include "expr/bind.hpp"
#include "frontend/program_source.hpp"
#include "kernel/kernel_info.hpp"
#include "pipeline/step.hpp"

namespace clpipe {

/// A buffer or an image. Its index is also the slot of its name, until a swap.
struct Resource : ResourceShape {
    Name name;
    Access access = Access::read_write;
    /// These two are the name's where the declaration leaves the key out.
    Span type_span;
    Span shape_span;
    Span access_span;
    /// The buffer whose first bytes are this image's pixels.
    std::optional<ResourceId> over;
    /// Its own, or that of the buffer under it.
    bool has_init = false;
    /// Its declaration has an error, so it has no layout and no step refers to it.
    bool broken = false;
    /// That of the file which declares it, as for a program or a sampler.
    AllowList allow;
};

struct Sampler : SamplerDecl {
    AllowList allow;
};

/// A name of a called pipeline that stands for a slice. Which slice, the walk works out at each call.
struct BoundSlice : ResourceShape {
    std::string name;
};

struct Program {
    /// Its `name`, or else its last file, or "inline code".
    std::string label;
    ProgramSource source;
    /// Null when its source could not be assembled, or when only other devices run it.
    std::shared_ptr<const ProgramInfo> info;
    AllowList allow;
    /// The one that it was read for. Each device has its own reading of a source.
    uint32_t device = 0;

    /// A run can leave something in it that the next would see.
    bool has_state() const;
};

/// A kernel that some step runs.
struct Kernel {
    uint32_t program = 0;
    const KernelInfo* info = nullptr;

    bool operator==(const Kernel&) const = default;
};

struct NamedDevice {
    std::string name;
    /// Messages call it by both names, as in "'left' (NVIDIA H100)".
    DeviceProfile profile;
};

/// A document resolved for its devices and one set of parameters.
struct Pipeline {
    std::string name;
    Path path;
    Order order = Order::inferred;
    std::optional<double> timeout;
    std::vector<Param> params;
    AllowList allow;
    /// Empty unless there are several.
    std::vector<NamedDevice> devices;
    /// Those declared under `structs`.
    std::vector<Type> structs;
    std::vector<Program> programs;
    std::vector<Kernel> kernels;
    std::vector<Resource> resources;
    std::vector<BoundSlice> slices;
    std::vector<Sampler> samplers;
    std::vector<std::string> variables;
    /// So many of those come first, and are params that were bound as `Changing`.
    uint32_t changing_params = 0;
    std::vector<std::string> queues;
    /// Every step at any depth. `body` lists the outermost, the `init` fills first.
    std::vector<Step> steps;
    Block body;

    Path folder() const { return path.parent_path(); }
    uint32_t device_of(KernelId kernel) const { return programs[kernels[kernel].program].device; }
    /// The reading of its kernel that `run` launches on `device`, if it launches any there.
    std::optional<KernelId> kernel_on(const RunStep& run, uint32_t device) const;
    /// The owner of the bytes: the buffer under an image, or else the resource itself.
    ResourceId memory_of(ResourceId resource) const { return resources[resource].over.value_or(resource); }
    /// `step` and those inside it at any depth.
    std::span<const Step> subtree(const Step& step) const {
        return std::span(steps).subspan(step.id, step.descendants + 1);
    }
    /// `step` may be null.
    const AllowList& allowed_in(const Step* step) const { return step != nullptr ? step->allow : allow; }
    const std::string& name_of(Slot slot) const {
        return slot >= first_slice_slot ? slices[slot - first_slice_slot].name : resources[slot].name.text;
    }
    /// The innermost call with both steps inside it; null when only the outermost file has both.
    const Step* call_around(StepId first, StepId second) const;
    /// That of the file which orders the two. An `init` is ordered with the other steps of its file anyway.
    Order order_between(StepId first, StepId second) const;
    /// Of this file, or of one that it calls.
    bool has_explicit_order() const;
    /// It has an `expect` or an `assert`.
    bool checks_results() const;
};

/// "'left' (A) and 'right' (B)", or with one device the name of `only`.
std::string devices_text(const Pipeline& pipeline, const DeviceProfile& only);

/// The fields of a struct in order, with the padding between them as fields with no name.
std::vector<Field> fields_with_padding(const TypeInfo& record);

}  // namespace clpipe
