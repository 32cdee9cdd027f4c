#include "opencl/device_memory.hpp"

#include <algorithm>

#include "opencl/driver/discover.hpp"
#include "opencl/driver/handles.hpp"

namespace clpipe {
namespace {

ImageInfo describe_image(const cl::Image2D& image, const Span& place) {
    const std::optional<ImageFormat> format = image_format_of(image.getImageInfo<CL_IMAGE_FORMAT>());
    const std::optional<ImageKind> kind = image_kind_of(image.getInfo<CL_MEM_TYPE>());
    if (!format || !kind) {
        fail(error("binding-mismatch", place, "this cl_mem is an image of a vendor's own kind or format")
                 .help("copy it to a buffer or to a standard image"));
    }
    ImageInfo info{*kind,
                   *format,
                   {image.getImageInfo<CL_IMAGE_WIDTH>(), image.getImageInfo<CL_IMAGE_HEIGHT>(),
                    image.getImageInfo<CL_IMAGE_DEPTH>()}};
    if (*kind == ImageKind::image1d_array || *kind == ImageKind::image2d_array)
        info.size[dimensions_of(*kind) - 1] = image.getImageInfo<CL_IMAGE_ARRAY_SIZE>();
    // OpenCL gives 0 for the sides that an image lacks.
    std::ranges::replace(info.size, uint64_t{0}, uint64_t{1});
    return info;
}

const cl::Memory& object_of(const DeviceMemory& memory) {
    if (memory.handles->buffer() != nullptr) return memory.handles->buffer;
    return memory.handles->image;
}

/// The object that owns the bytes, and where they lie in it.
std::pair<cl_mem, Range> extent_of(const DeviceMemory& memory, uint64_t bytes) {
    const cl::Memory& object = object_of(memory);
    const cl::Memory parent = object.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>();
    const uint64_t first = object.getInfo<CL_MEM_OFFSET>();
    return {parent() != nullptr ? parent() : object(), {first, first + bytes}};
}

}  // namespace

MemoryPtr adopt_memory(void* handle, const Span& place) {
    if (handle == nullptr)
        fail(
            error("binding-mismatch", place, "this cl_mem is null").help("check that creating it succeeded"));
    return calling_driver("using the given cl_mem", place, [&] {
        const cl::Buffer object(static_cast<cl_mem>(handle), true);
        const cl_mem_flags flags = object.getInfo<CL_MEM_FLAGS>();
        DeviceMemory memory{.access = (flags & CL_MEM_READ_ONLY) != 0    ? Access::read_only
                                      : (flags & CL_MEM_WRITE_ONLY) != 0 ? Access::write_only
                                                                         : Access::read_write,
                            .is_foreign = true};
        memory.restricts_host =
            (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY)) != 0;
        const auto handles = std::make_shared<DeviceMemory::Handles>();
        if (object.getInfo<CL_MEM_TYPE>() == CL_MEM_OBJECT_BUFFER) {
            handles->buffer = object;
            memory.is_sub_buffer = object.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>()() != nullptr;
            memory.shape.layout = {numeric_type(Scalar::u8), {object.getInfo<CL_MEM_SIZE>()}};
        } else {
            handles->image = cl::Image2D(object(), true);
            const ImageInfo image = describe_image(handles->image, place);
            memory.shape = {image.layout(), image};
            if (image.kind == ImageKind::image1d_buffer)
                handles->buffer = cl::Buffer(object.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>()(), true);
        }
        memory.handles = handles;
        return std::make_shared<const DeviceMemory>(std::move(memory));
    });
}

bool is_in_context_of(const Device& device, const DeviceMemory& memory) {
    return calling_driver("asking for the context of memory", {}, [&] {
        return object_of(memory).getInfo<CL_MEM_CONTEXT>()() == device.handles().context()();
    });
}

bool share_bytes(const DeviceMemory& a, uint64_t bytes_of_a, const DeviceMemory& b, uint64_t bytes_of_b) {
    return calling_driver("asking for the place of memory", {}, [&] {
        const auto [first_owner, first] = extent_of(a, bytes_of_a);
        const auto [second_owner, second] = extent_of(b, bytes_of_b);
        return first_owner == second_owner && first.overlaps(second);
    });
}

}  // namespace clpipe
