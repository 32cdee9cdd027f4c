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
    Allocations(Device::Handles& device, const Pipeline& pipeline, uint64_t margin_bytes);

    Device::Handles& device() const { return device_; }
    const Pipeline& pipeline() const { return pipeline_; }
    const Resource& resource(const View& view) const { return pipeline_.resources[view.resource]; }

    /// What transfers address. It may have a margin at each end, so take offsets from
    /// `bytes_of` and `boxes_of`. A sub-buffer would hide the margins, but PoCL crashes on its rectangles.
    const cl::Buffer& buffer(ResourceId resource) const { return all_[resource].buffer; }
    uint64_t margin_bytes() const { return margin_bytes_; }
    /// From the first element of `view` to the last.
    Range bytes_of(const View& view) const;
    ByteBoxes boxes_of(const View& view) const;
    const cl::Image& image(ResourceId resource) const { return all_[resource].image; }

    /// What a kernel gets for a whole buffer or image.
    const cl::Memory& object(ResourceId resource) const;
    /// What it gets for a contiguous slice; null if that is empty.
    cl::Buffer slice(const View& view);
    const cl::Sampler& sampler(uint32_t index) const { return samplers_[index]; }

private:
    struct Allocation {
        cl::Buffer buffer;
        /// `buffer` without its margins.
        cl::Buffer contents;
        cl::Image2D image;
    };

    Allocation allocate(const Resource& resource) const;

    Device::Handles& device_;
    const Pipeline& pipeline_;
    uint64_t margin_bytes_;
    std::vector<Allocation> all_;
    std::vector<cl::Sampler> samplers_;
    /// By resource, first byte and end.
    std::map<std::tuple<ResourceId, uint64_t, uint64_t>, cl::Buffer> sub_buffers_;
};

}  // namespace clpipe
