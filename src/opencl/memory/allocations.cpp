#include "opencl/memory/allocations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "opencl/driver/discover.hpp"

namespace clpipe {
namespace {

/// These flags restrict kernels only; the host may still read and write.
cl_mem_flags access_flags(Access access) {
    return std::array<cl_mem_flags, 3>{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY,
                                       CL_MEM_READ_WRITE}[static_cast<size_t>(access)];
}

/// A format that the device lists only for reading, or only for writing, must be created that way.
Access image_access(const DeviceProfile& device, const ImageInfo& image, Access declared) {
    const auto is_listed = [&](Access access) {
        const std::vector<ImageFormat>* formats = device.formats(image.kind, access);
        return formats != nullptr && std::ranges::find(*formats, image.format) != formats->end();
    };
    const bool can_read = is_listed(Access::read_only);
    if (can_read == is_listed(Access::write_only) || is_listed(Access::read_write)) return declared;
    return can_read ? Access::read_only : Access::write_only;
}

cl::Buffer sub_buffer(cl::Buffer parent, Range bytes) {
    const cl_buffer_region region{bytes.begin, bytes.size()};
    return parent.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

/// The bindings have a class for each kind of image. The calls take any, so one stands for all.
/// `pixels` is null except for a 1d_buffer image.
cl::Image2D create_image(const cl::Context& context, const ImageInfo& info, cl_mem_flags flags,
                         const cl::Buffer& pixels) {
    const cl_image_format format{info.format.order->code, info.format.type->code};
    const bool is_array = info.kind == ImageKind::image1d_array || info.kind == ImageKind::image2d_array;
    const unsigned sides = dimensions_of(info.kind) - (is_array ? 1 : 0);
    cl_image_desc description{};
    description.image_type = image_object_type(info.kind);
    description.image_width = info.size[0];
    description.image_height = sides > 1 ? info.size[1] : 0;
    description.image_depth = sides > 2 ? info.size[2] : 0;
    description.image_array_size = is_array ? info.size[sides] : 0;
    description.buffer = pixels();
    cl_int status = CL_SUCCESS;
    cl::Image2D image(clCreateImage(context(), flags, &format, &description, nullptr, &status));
    check_call(status, "clCreateImage");
    return image;
}

cl::Sampler create_sampler(const cl::Context& context, const SamplerInfo& info) {
    constexpr std::array<cl_addressing_mode, 5> modes{CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE,
                                                      CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                                      CL_ADDRESS_MIRRORED_REPEAT};
    const cl_filter_mode filter = info.filter == Filter::linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
    return {context, static_cast<cl_bool>(info.normalized), modes[static_cast<size_t>(info.addressing)],
            filter};
}

}  // namespace

Allocations::Allocations(Device::Handles& device, const Pipeline& pipeline, uint64_t margin_bytes,
                         std::vector<MemoryPtr>* kept, std::map<ResourceId, Range> windows)
    : device_(device),
      pipeline_(pipeline),
      margin_bytes_(margin_bytes),
      windows_(std::move(windows)),
      transferred_(pipeline.resources) {
    all_.resize(pipeline.resources.size());
    leads_.assign(all_.size(), margin_bytes);
    for (ResourceId id; id < all_.size(); ++id) {
        std::optional<ImageInfo>& image = transferred_[id].image;
        if (!image || image->kind != ImageKind::image1d_buffer) continue;
        image.reset();
        leads_[id] = leads_[pipeline.memory_of(id)] = 0;
    }
    for (const bool over_buffers : {false, true}) {
        for (ResourceId id; id < all_.size(); ++id) {
            const Resource& resource = pipeline.resources[id];
            if (resource.over.has_value() != over_buffers) continue;
            if (kept != nullptr && (*kept)[id]) {
                const DeviceMemory::Handles& given = *(*kept)[id]->handles;
                all_[id] = {given.buffer, given.buffer, given.image};
                continue;
            }
            if (kept != nullptr || pipeline.devices.empty()) require(id);
            if (kept == nullptr) continue;
            const DeviceMemory::Handles made{device.coming_context, all_[id].buffer, all_[id].image};
            (*kept)[id] = std::make_shared<DeviceMemory>(
                DeviceMemory{resource, resource.access, std::make_shared<DeviceMemory::Handles>(made),
                             resource.over ? (*kept)[*resource.over] : nullptr});
        }
    }
    // Then they are meant for the other devices.
    if (!pipeline.devices.empty() && device.profile.flag("image_support") == false) return;
    for (const SamplerDecl& sampler : pipeline.samplers) {
        samplers_.push_back(calling_driver("sampler '" + sampler.name.text + "'", sampler.name.span,
                                           [&] { return create_sampler(device.context(), sampler.info); }));
    }
}

bool Allocations::require(ResourceId resource) {
    if (object(resource)() != nullptr) return false;
    const Name& name = pipeline_.resources[resource].name;
    const std::string subject =
        fmt::format("allocating {} bytes for '{}'", held_bytes(resource).size(), name.text);
    all_[resource] = calling_driver(subject, name.span, [&] { return allocate(resource); });
    return true;
}

Range Allocations::held_bytes(ResourceId resource) const {
    const auto window = windows_.find(resource);
    return window != windows_.end() ? window->second : Range{0, pipeline_.resources[resource].layout.bytes()};
}

Allocations::Allocation Allocations::allocate(ResourceId id) const {
    const Resource& resource = pipeline_.resources[id];
    const cl::Context& context = device_.context();
    const cl_mem_flags flags = access_flags(
        resource.image ? image_access(device_.profile, *resource.image, resource.access) : resource.access);
    const uint64_t bytes = held_bytes(id).size();
    if (resource.image) {
        const cl::Buffer pixels = resource.over ? buffer(*resource.over)
                                  : resource.image->kind == ImageKind::image1d_buffer
                                      ? cl::Buffer(context, flags, bytes)
                                      : cl::Buffer();
        return {pixels, {}, create_image(context, *resource.image, flags, pixels)};
    }
    const cl::Buffer buffer(context, flags, leads_[id] + bytes + margin_bytes_);
    return {buffer, margin_bytes_ == 0 ? buffer : sub_buffer(buffer, {leads_[id], leads_[id] + bytes})};
}

const cl::Memory& Allocations::object(ResourceId resource) const {
    if (image(resource)() != nullptr) return image(resource);
    return all_[resource].contents;
}

cl::Buffer Allocations::slice(const View& view) {
    const Range bytes = bytes_of(view);
    if (bytes.size() == 0) return {};
    const auto [entry, is_new] =
        slice_indices_.try_emplace({view.resource, bytes.begin, bytes.end}, slices_.size());
    if (is_new) slices_.push_back(sub_buffer(buffer(view.resource), bytes));
    return slices_.at(entry->second);
}

bool Allocations::has_too_many_slices() const {
    constexpr size_t most_slices = 1024;
    return slices_.size() > most_slices;
}

/// NVIDIA's driver crashes when a sub-buffer is released before a newer one that overlaps it.
void Allocations::release_slices() {
    slice_indices_.clear();
    while (!slices_.empty()) slices_.pop_back();
}

Range Allocations::bytes_of(const View& view) const {
    const uint64_t element = resource(view).layout.type->size;
    const Range elements = view.region.hull();
    const uint64_t start = leads_[view.resource] - (windows_.empty() ? 0 : held_bytes(view.resource).begin);
    return {start + elements.begin * element, start + elements.end * element};
}

ByteBoxes Allocations::boxes_of(const View& view, std::optional<Range> field) const {
    ByteBoxes boxes = byte_boxes(view.region, resource(view).layout.type->size, field);
    for (BoxPlace& place : boxes.places) place.origin[0] += leads_[view.resource];
    return boxes;
}

}  // namespace clpipe
