#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "runtime/run.hpp"

namespace clpipe {

/// The buffers, images and samplers of one run.
class Allocations {
public:
    explicit Allocations(const Run& run);

    const cl::Buffer& buffer(ResourceId resource) const { return all_[resource].buffer; }
    const cl::Image& image(ResourceId resource) const { return all_[resource].image; }
    /// Whichever of the two the resource is.
    const cl::Memory& object(ResourceId resource) const;
    /// A sub-buffer for a contiguous view; null if that is empty.
    cl::Buffer slice(const View& view);
    const cl::Sampler& sampler(uint32_t index) const { return samplers_[index]; }

    /// Under `--guard`, a buffer lies in a larger one, with a band of this size at each end.
    uint64_t band_bytes() const { return band_bytes_; }
    const cl::Buffer& with_bands(ResourceId resource) const { return all_[resource].outer; }

private:
    struct Allocation {
        cl::Buffer buffer;
        cl::Buffer outer;
        cl::Image2D image;
    };

    Allocation allocate(const Resource& resource) const;

    const Run& run_;
    uint64_t band_bytes_;
    std::vector<Allocation> all_;
    std::vector<cl::Sampler> samplers_;
    /// By resource, first byte and end.
    std::map<std::tuple<ResourceId, uint64_t, uint64_t>, cl::Buffer> sub_buffers_;
};

/// The bytes of its resource from the first element of `view` to the last.
Range byte_hull(const View& view, const Pipeline& pipeline);

}  // namespace clpipe
