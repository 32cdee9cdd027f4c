#include "library/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "execute/run.hpp"
#include "opencl/device_session.hpp"

namespace clpipe {
namespace {

/// Runs `work(session, pipeline)` on a pipeline that has only `memory`, each like `resource`.
template <typename Work>
void transfer(const Resource& resource, std::vector<MemoryPtr> memory, Device& device, Progress& progress,
              const Work& work) {
    Pipeline bare;
    bare.resources.assign(memory.size(), resource);
    for (Resource& each : bare.resources) each.over.reset();
    try {
        DeviceSession session(device, bare, {}, progress, {.memory = &memory});
        work(session, bare);
    } catch (const DriverError& cause) {
        fail(cause.describe(fmt::format("moving the data of '{}'", resource.name.text)));
    }
}

bool can_stand_for(const DeviceMemory& memory, const Resource& resource) {
    const std::optional<ImageInfo>& image = memory.shape.image;
    if (memory.access != resource.access || memory.shape.layout.bytes() != resource.layout.bytes() ||
        image.has_value() != resource.image.has_value())
        return false;
    return !image || (image->kind == resource.image->kind && image->format == resource.image->format &&
                      image->size == resource.image->size);
}

[[noreturn]] void refuse_memory(const Resource& resource, const std::string& problem, const char* help) {
    fail(error("binding-mismatch", resource.name.span,
               fmt::format("the memory for '{}' {}", resource.name.text, problem))
             .help(help));
}

/// The scheduler takes two names for two memories.
void require_apart(const KeptJob& kept, std::span<const Given> arguments, size_t written) {
    const Pipeline& pipeline = kept.job.pipeline;
    const auto bytes_of = [&](size_t argument) {
        return pipeline.resources[kept.resources[argument]].layout.bytes();
    };
    for (size_t i = 0; i < arguments.size(); ++i) {
        const auto* other = std::get_if<GivenMemory>(&arguments[i].what);
        if (i == written || other == nullptr ||
            !share_bytes(*other->memory, bytes_of(i), *std::get<GivenMemory>(arguments[written].what).memory,
                         bytes_of(written)))
            continue;
        refuse_memory(pipeline.resources[kept.resources[written]],
                      fmt::format("may be written, and is also that for '{}'", arguments[i].name),
                      "give each its own");
    }
}

}  // namespace

GivenMemory NamedMemory::as_argument() const {
    const ArrayLayout& own = memory->shape.layout;
    if (!memory->is_foreign && own.shape == resource->layout.shape &&
        same_type(*own.type, *resource->layout.type))
        return {memory};
    // It has served another type before, or is the caller's own. A spare is known by its count of owners.
    const auto described = std::make_shared<std::pair<MemoryPtr, DeviceMemory>>(memory, *memory);
    described->second.shape = *resource;
    described->second.is_foreign = false;
    return {MemoryPtr(described, &described->second)};
}

void SpareMemory::take(const Pipeline& pipeline, std::vector<MemoryPtr>& memory) {
    const auto is_free = [](const MemoryPtr& each) { return each.use_count() == 1; };
    const auto fits_none = [&](const MemoryPtr& each) {
        return std::ranges::none_of(pipeline.resources,
                                    [&](const Resource& resource) { return can_stand_for(*each, resource); });
    };
    std::erase_if(all_, fits_none);
    for (ResourceId id; id < memory.size(); ++id) {
        if (memory[id] || pipeline.resources[id].over) continue;
        const auto spare = std::ranges::find_if(all_, [&](const MemoryPtr& each) {
            return is_free(each) && can_stand_for(*each, pipeline.resources[id]);
        });
        if (spare == all_.end()) continue;
        memory[id] = std::move(*spare);
        all_.erase(spare);
    }
    // The result of the run before is mostly still alive, so two sets take turns.
    if (all_.size() > memory.size())
        all_.erase(all_.begin(), all_.end() - static_cast<ptrdiff_t>(memory.size()));
}

void SpareMemory::keep(MemoryPtr memory) {
    all_.push_back(std::move(memory));
}

RunMemory::RunMemory(const KeptJob& kept, std::span<const Given> arguments, Device& device,
                     Progress& progress, SpareMemory& spares)
    : pipeline_(kept.job.pipeline),
      device_(device),
      progress_(progress),
      spares_(spares),
      memory_(pipeline_.resources.size()),
      is_shared_(memory_.size()) {
    for (size_t i = 0; i < arguments.size(); ++i) {
        const auto* given = std::get_if<GivenMemory>(&arguments[i].what);
        if (given == nullptr) continue;
        const DeviceMemory& memory = *given->memory;
        const ResourceId id = kept.resources[i];
        const Resource& resource = pipeline_.resources[id];
        const ResourceUse& use = kept.uses.resources[id];
        if (!is_in_context_of(device, memory)) {
            refuse_memory(resource, "belongs to another OpenCL context",
                          memory.is_foreign
                              ? "load the pipeline with the `context` of that cl_mem"
                              : "load both pipelines on one device, or pass the data as an array");
        }
        if (memory.is_foreign && use.is_written) require_apart(kept, arguments, i);
        // Kernels may use memory only as its flags say, but a copy is always allowed.
        const bool has_access = memory.access == Access::read_write || memory.access == resource.access ||
                                (memory.access == Access::read_only && !use.is_written);
        const bool is_usable =
            has_access && !memory.restricts_host && !(memory.is_sub_buffer && use.is_divided);
        if (is_usable && !(memory.is_foreign ? use.is_swapped : use.is_written)) {
            memory_[id] = given->memory;
            is_shared_[id] = true;
        } else {
            staged_.push_back({id, given->memory, memory.is_foreign && use.is_written});
        }
    }
    spares.take(pipeline_, memory_);
}

RunMemory::~RunMemory() {
    for (ResourceId id; id < memory_.size(); ++id) {
        if (memory_[id] && !is_shared_[id] && !pipeline_.resources[id].over)
            spares_.keep(std::move(memory_[id]));
    }
}

void RunMemory::copy(const Resource& resource, const MemoryPtr& from, const MemoryPtr& to) {
    transfer(resource, {from, to}, device_, progress_, [](DeviceSession& session, const Pipeline& bare) {
        session.copy({}, whole_view(bare, ResourceId(0)), whole_view(bare, ResourceId(1)));
    });
}

void RunMemory::copy_in() {
    for (const Staged& each : staged_)
        copy(pipeline_.resources[each.resource], each.original, memory_[each.resource]);
}

std::vector<NamedMemory> RunMemory::finish(const std::vector<ResourceId>& resources) {
    for (const Staged& each : staged_) {
        if (!each.goes_back) continue;
        const Resource& given = pipeline_.resources[each.resource];
        const Resource& last = pipeline_.resources[resources[each.resource]];
        if (last.layout.shape != given.layout.shape)
            refuse_memory(given,
                          "cannot hold " + to_string(last.layout) + ", which a swap has given that name",
                          "pass the data as an array");
        copy(given, memory_[resources[each.resource]], each.original);
    }
    std::vector<NamedMemory> named;
    named.reserve(resources.size());
    for (Slot slot; slot < resources.size(); ++slot)
        named.push_back({&pipeline_.resources[slot].name, &pipeline_.resources[resources[slot]],
                         memory_[resources[slot]]});
    return named;
}

void read_memory(const NamedMemory& from, std::byte* out, Device& device, Progress& progress) {
    const uint64_t size = from.resource->layout.type->size;
    transfer(*from.resource, {from.memory}, device, progress,
             [&](DeviceSession& session, const Pipeline& bare) {
                 session.read_in_chunks(
                     {}, whole_view(bare, ResourceId(0)), [&](Range elements, const std::byte* bytes) {
                         std::memcpy(out + elements.begin * size, bytes, elements.size() * size);
                     });
             });
}

}  // namespace clpipe
