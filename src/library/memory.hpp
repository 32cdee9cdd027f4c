#pragma once

#include "library/jobs.hpp"

namespace clpipe {

/// Memory with the type and shape that a run has seen it in.
struct NamedMemory {
    /// Of its name, and of the resource that this stood for.
    const Name* name = nullptr;
    const Resource* resource = nullptr;
    MemoryPtr memory;
    /// Its contents, if the run has brought them along.
    HostArray fetched;

    /// As an argument of another run.
    GivenMemory as_argument() const;
};

/// The memory of earlier runs. Allocating takes a GPU longer than a small run does, so what no result holds
/// any more is used again.
class SpareMemory {
public:
    /// Fills in those of `memory` that are null where it can, and frees what is of no use.
    void take(const Pipeline& pipeline, std::vector<MemoryPtr>& memory);
    void keep(MemoryPtr memory);

private:
    std::vector<MemoryPtr> all_;
};

/// Decides for one run which of its arguments on the device it works on directly, and which on a copy.
///
/// The result of an earlier run must not change, so it is copied if a step may write it. The caller's own
/// `cl_mem` is meant to change. It is copied there and back only if a swap could leave its name with other
/// memory, or if OpenCL does not allow what the pipeline does with it.
class RunMemory {
public:
    /// Fails if some memory cannot be used as the pipeline needs.
    RunMemory(const KeptJob& kept, std::span<const Given> arguments, Device& device, Progress& progress,
              SpareMemory& spares);
    RunMemory(const RunMemory&) = delete;
    RunMemory& operator=(const RunMemory&) = delete;
    ~RunMemory();

    /// For `RunOptions::memory`.
    std::vector<MemoryPtr>* by_resource() { return &memory_; }
    /// Once all memory exists.
    void copy_in();
    /// `resources` are what the names stand for at the end. Gives the memory of each name.
    std::vector<NamedMemory> finish(const std::vector<ResourceId>& resources);

private:
    struct Staged {
        ResourceId resource;
        MemoryPtr original;
        bool goes_back = false;
    };

    void copy(const Resource& resource, const MemoryPtr& from, const MemoryPtr& to);

    const Pipeline& pipeline_;
    Device& device_;
    Progress& progress_;
    SpareMemory& spares_;
    std::vector<MemoryPtr> memory_;
    /// By resource: it is an argument's own.
    std::vector<bool> is_shared_;
    std::vector<Staged> staged_;
};

void read_memory(const NamedMemory& from, std::byte* out, Device& device, Progress& progress);

}  // namespace clpipe
