#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "capture/sources.hpp"
#include "capture/trace.hpp"
#include "check/check.hpp"

// What a captured program has made and done, with each handle replaced by the object that it stood for.

namespace clpipe::capture {

/// Commands that are known to have ended: for each lane, all up to that tick. See ordering.hpp.
using Ticks = std::map<uint32_t, uint64_t>;

struct HostObject {
    virtual ~HostObject() = default;

    /// Its letter in recorder/functions.hpp.
    char kind = 0;
    SiteId made;
    /// A context's is itself.
    const HostObject* context = nullptr;
    int64_t references = 1;
    std::optional<SiteId> released;
    /// A query or a callback has handed it out again, which is legal after its release.
    bool is_borrowed = false;
};

struct TracedContext : HostObject {
    std::vector<const DeviceProfile*> devices;
};

struct TracedQueue : HostObject {
    const DeviceProfile* device = nullptr;
    uint64_t properties = 0;
    uint32_t lane = 0;
    /// All its commands so far, and those that its next one has to follow.
    Ticks all;
    Ticks before_next;
};

struct TracedEvent : HostObject {
    Ticks done;
    /// Null for a user event.
    const TracedQueue* queue = nullptr;
};

struct TracedSampler : HostObject {
    SamplerInfo info;
};

struct TracedMemory;

/// Rows of bytes in a buffer or an image. An image counts as having no gaps between its rows.
struct Area {
    /// Never a sub-buffer.
    const TracedMemory* memory = nullptr;
    uint64_t offset = 0;
    /// The bytes of a row, the rows, and the slices.
    Size3 size{0, 1, 1};
    uint64_t row_pitch = 0;
    uint64_t slice_pitch = 0;

    uint64_t bytes() const { return volume(size); }
    Range hull() const;
    bool is_contiguous() const { return hull().size() == bytes(); }
    uint64_t row_start(uint64_t row) const {
        return offset + row / size[1] * slice_pitch + row % size[1] * row_pitch;
    }
    /// The owner of the bytes: the buffer under an image, or else `memory`.
    const TracedMemory* storage() const;
};

struct TracedMemory : HostObject {
    struct Mapping {
        Area area;
        bool may_write = false;
        SiteId site;
        std::optional<std::string_view> contents;
    };

    uint64_t flags = 0;
    /// All of it. That of a sub-buffer is in its parent.
    Area whole;
    std::optional<ImageInfo> image;
    const TracedMemory* over = nullptr;
    /// What it is, if a pipeline cannot declare it; else empty.
    std::string obstacle;
    /// By address.
    std::multimap<uint64_t, Mapping> mappings;
    /// A sub-buffer or an image shares its bytes, or a command on it is held back.
    mutable bool outlives_release = false;
    /// How many operations came before its release.
    std::optional<size_t> released_after;
};

struct TracedProgram : HostObject {
    /// Several after a link. None if it has no source, and `obstacle` then says what it was made from.
    std::vector<SourceUnit> units;
    std::string obstacle;
    bool is_binary = false;
    bool is_built = false;
    bool build_failed = false;
};

struct TracedArgument {
    SiteId site;
    uint64_t bytes = 0;
    /// Empty if the program gave a null pointer.
    std::string_view value;
    /// Set if the value is a handle.
    const HostObject* object = nullptr;
    bool is_shared_pointer = false;
    /// A function that is not recorded may have made it.
    bool may_be_unseen = false;
    /// The driver refused it, or it has been reported.
    bool is_faulty = false;

    bool is_null() const { return value.find_first_not_of('\0') == std::string_view::npos; }
    const TracedMemory* memory() const { return dynamic_cast<const TracedMemory*>(object); }
};

struct TracedKernel : HostObject {
    std::string name;
    const TracedProgram* program = nullptr;
    BuiltKernel built;
    std::vector<std::optional<TracedArgument>> arguments;
    /// It has been given shared virtual memory apart from its arguments.
    bool has_hidden_pointers = false;
    /// Both may be null, and `obstacle` then says why.
    const CapturedSource* source = nullptr;
    const KernelInfo* info = nullptr;
    std::string obstacle;

    /// "argument 2, 'values',", or "argument 2" without the source.
    std::string mention(size_t argument) const;
};

/// What a command did to memory.
struct Operation {
    enum class Kind {
        write,
        read,
        /// `data` is its pattern.
        fill,
        copy,
        launch,
        /// What the recorder has read itself, before and after a launch.
        found,
        left,
        /// A pipeline cannot say it, so all that `arguments` name holds something unknown.
        unknown,
        /// A creation that failed, for the rules to look at.
        refused
    };

    Kind kind = Kind::unknown;
    SiteId site;
    /// How many operations had been enqueued when it could start. A user event may have held it back.
    size_t position = 0;
    /// The target, or what is read back.
    Area area;
    Area source;
    std::optional<std::string_view> data;
    /// A read or a write through a mapping.
    bool is_mapped = false;
    bool failed = false;

    const TracedKernel* kernel = nullptr;
    const DeviceProfile* device = nullptr;
    /// Of any other command than a launch, the memory objects that it names.
    std::vector<TracedArgument> arguments;
    NDRange range;
    /// Completes "the pipeline lacks ...", for an `unknown`.
    std::string obstacle;
};

/// A call that gave an error code.
struct FailedCall {
    Diagnostic diagnostic;
    /// "clFinish failed with CL_OUT_OF_RESOURCES (-5)"
    std::string outcome;
    SiteId site;
    int32_t status = 0;
    bool has_cause = false;
};

struct History {
    std::deque<DeviceProfile> devices;
    std::vector<std::unique_ptr<HostObject>> objects;
    /// In the order of their positions.
    std::deque<Operation> operations;
    /// They are reported once the rules have had their say.
    std::vector<FailedCall> failures;
    /// Functions that the program has looked up, and whose calls bypass the layer.
    std::set<std::string> extensions;
    std::optional<Remark> missing_device;
    uint64_t calls = 0;
    uint64_t launches = 0;
    /// The most that the program has held in buffers and images at one time.
    uint64_t peak_bytes = 0;
};

}  // namespace clpipe::capture
