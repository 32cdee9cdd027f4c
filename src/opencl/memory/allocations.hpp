#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "opencl/driver/handles.hpp"
#include "opencl/memory/boxes.hpp"
#include "pipeline/command.hpp"

namespace clpipe {

/// The buffers, images and samplers of one run.
class Allocations {
public:
    /// The last two are `SessionOptions::memory` and `windows`.
    Allocations(Device::Handles& device, const Pipeline& pipeline, uint64_t margin_bytes,
                std::vector<MemoryPtr>* kept = nullptr, std::map<ResourceId, Range> windows = {});
    Allocations(const Allocations&) = delete;
    Allocations& operator=(const Allocations&) = delete;
    ~Allocations() { release_slices(); }

    /// One of several devices allocates only what it is asked for. False if it has that already.
    bool require(ResourceId resource);
    /// The bytes of the resource that it has room for.
    Range held_bytes(ResourceId resource) const;

    Device::Handles& device() const { return device_; }
    const Pipeline& pipeline() const { return pipeline_; }
    /// As transfers see it. They take a 1d_buffer image for the buffer that holds its pixels, since PoCL
    /// fails to copy such images.
    const Resource& resource(const View& view) const { return transferred_[view.resource]; }

    /// What transfers address. It may have a margin at each end, so take offsets from
    /// `bytes_of` and `boxes_of`. A sub-buffer would hide the margins, but PoCL crashes on its rectangles.
    const cl::Buffer& buffer(ResourceId resource) const { return all_[resource].buffer; }
    uint64_t margin_bytes() const { return margin_bytes_; }
    /// The margin before a buffer. One under an image has none, since PoCL makes no image over a sub-buffer.
    uint64_t lead_bytes(ResourceId buffer) const { return leads_[buffer]; }
    /// From the first element of `view` to the last.
    Range bytes_of(const View& view) const;
    /// Not for a window.
    ByteBoxes boxes_of(const View& view, std::optional<Range> field = {}) const;
    const cl::Image& image(ResourceId resource) const { return all_[resource].image; }

    /// What a kernel gets for a whole buffer or image.
    const cl::Memory& object(ResourceId resource) const;
    /// What it gets for a contiguous slice; null if that is empty. Keep no copy of it.
    cl::Buffer slice(const View& view);
    bool has_too_many_slices() const;
    /// No command in flight may use one.
    void release_slices();
    const cl::Sampler& sampler(uint32_t index) const { return samplers_[index]; }

private:
    // NOLINTNEXTLINE(bugprone-exception-escape): the bindings' move assignments are noexcept, yet may throw.
    struct Allocation {
        cl::Buffer buffer;
        /// `buffer` without its margins.
        cl::Buffer contents;
        cl::Image2D image;
    };

    Allocation allocate(ResourceId id) const;

    Device::Handles& device_;
    const Pipeline& pipeline_;
    uint64_t margin_bytes_;
    std::map<ResourceId, Range> windows_;
    std::vector<Resource> transferred_;
    std::vector<uint64_t> leads_;
    std::vector<Allocation> all_;
    std::vector<cl::Sampler> samplers_;
    /// Oldest first.
    std::vector<cl::Buffer> slices_;
    /// Their indices by resource, first byte and end.
    std::map<std::tuple<ResourceId, uint64_t, uint64_t>, size_t> slice_indices_;
};

}  // namespace clpipe
