// Where each OpenCL function keeps the arguments that matter here.

#include "capture/seen_call.hpp"

#include "base/arithmetic.hpp"
#include "opencl/driver/answers.hpp"

namespace clpipe::capture {
namespace {

Size3 sizes_at(const TracedCall& call, uint32_t argument, uint64_t absent = 0) {
    Size3 sizes{absent, absent, absent};
    std::ranges::copy(call.enter.items<uint64_t>(argument), sizes.begin());
    return sizes;
}

/// `origin` is in bytes, rows and slices. A pitch of 0 leaves no gaps.
Area area_in(const TracedMemory& memory, const Size3& origin, const Size3& size, uint64_t row_pitch,
             uint64_t slice_pitch) {
    if (row_pitch == 0) row_pitch = size[0];
    if (slice_pitch == 0) slice_pitch = saturating_multiply(row_pitch, size[1]);
    const uint64_t rows = saturating_add(saturating_multiply(origin[1], row_pitch),
                                         saturating_multiply(origin[2], slice_pitch));
    return {memory.whole.memory, saturating_add(saturating_add(memory.whole.offset, origin[0]), rows), size,
            row_pitch, slice_pitch};
}

class SideReader {
public:
    explicit SideReader(const SeenCall& seen) : seen_(seen), call_(seen.call) {}

    Side flat(size_t memory, size_t offset, uint64_t bytes) const {
        return box(memory, {call_[offset], 0, 0}, {bytes, 1, 1}, 0, 0);
    }

    Side rectangle(size_t memory, uint32_t origin, uint32_t region, size_t pitches) const {
        return box(memory, sizes_at(call_, origin), sizes_at(call_, region), call_[pitches],
                   call_[pitches + 1]);
    }

    Side image(size_t index, uint32_t origin, uint32_t region) const {
        Side side{
            seen_.at<TracedMemory>(index), {}, {sizes_at(call_, origin), sizes_at(call_, region)}, true};
        if (side.memory == nullptr) return side;
        side.area = side.memory->whole;
        if (!side.memory->image) return side;
        PixelBox bytes = side.pixels;
        for (uint64_t* each : {&bytes.origin[0], &bytes.size[0]})
            *each = saturating_multiply(*each, side.memory->image->format.pixel_bytes());
        side.area =
            area_in(*side.memory, bytes.origin, bytes.size, side.area.row_pitch, side.area.slice_pitch);
        return side;
    }

    std::vector<Side> all() const {
        switch (call_.function()) {
            case Api::clEnqueueReadBuffer:
            case Api::clEnqueueWriteBuffer: return {flat(1, 3, call_[4])};
            case Api::clEnqueueFillBuffer:
            case Api::clEnqueueMapBuffer: return {flat(1, 4, call_[5])};
            case Api::clEnqueueReadBufferRect:
            case Api::clEnqueueWriteBufferRect: return {rectangle(1, 3, 5, 6)};
            case Api::clEnqueueReadImage:
            case Api::clEnqueueWriteImage:
            case Api::clEnqueueFillImage: return {image(1, 3, 4)};
            case Api::clEnqueueMapImage: return {image(1, 4, 5)};
            case Api::clEnqueueCopyBuffer: return {flat(1, 3, call_[5]), flat(2, 4, call_[5])};
            case Api::clEnqueueCopyBufferRect: return {rectangle(1, 3, 5, 6), rectangle(2, 4, 5, 8)};
            case Api::clEnqueueCopyImage: return {image(1, 3, 5), image(2, 4, 5)};
            case Api::clEnqueueCopyImageToBuffer:
                return {image(1, 3, 4), flat(2, 5, image(1, 3, 4).area.bytes())};
            case Api::clEnqueueCopyBufferToImage:
                return {flat(1, 3, image(2, 4, 5).area.bytes()), image(2, 4, 5)};
            default: return {};
        }
    }

private:
    Side box(size_t index, const Size3& origin, const Size3& size, uint64_t row_pitch,
             uint64_t slice_pitch) const {
        auto* const memory = seen_.at<TracedMemory>(index);
        return memory != nullptr ? Side{memory, area_in(*memory, origin, size, row_pitch, slice_pitch)}
                                 : Side{};
    }

    const SeenCall& seen_;
    const TracedCall& call_;
};

std::optional<cl_image_desc> image_description(const TracedCall& call) {
    if (call.function() == Api::clCreateImage2D)
        return cl_image_desc{CL_MEM_OBJECT_IMAGE2D, call[3], call[4]};
    if (call.function() == Api::clCreateImage3D)
        return cl_image_desc{CL_MEM_OBJECT_IMAGE3D, call[3], call[4], call[5]};
    const auto given = call.enter.items<cl_image_desc>(*call.index_of('i'));
    return given.empty() ? std::nullopt : std::optional(given[0]);
}

void describe_image(const TracedCall& call, const TracedMemory* under, TracedMemory& memory) {
    const std::optional<cl_image_desc> shape = image_description(call);
    const auto formats = call.enter.items<cl_image_format>(*call.index_of('f'));
    const std::optional<ImageKind> kind = shape ? image_kind_of(shape->image_type) : std::nullopt;
    const std::optional<ImageFormat> format = formats.empty() ? std::nullopt : image_format_of(formats[0]);
    if (!kind || !format) {
        memory.obstacle = "an image of a vendor's own kind or format";
        return;
    }
    Size3 size{shape->image_width, shape->image_height, shape->image_depth};
    const unsigned dimensions = dimensions_of(*kind);
    if (kind == ImageKind::image1d_array || kind == ImageKind::image2d_array)
        size[dimensions - 1] = shape->image_array_size;
    std::fill(size.begin() + dimensions, size.end(), 1);
    memory.image = {*kind, *format, size};
    memory.whole =
        area_in(memory, {}, {saturating_multiply(size[0], format->pixel_bytes()), size[1], size[2]}, 0, 0);
    if (under == nullptr) return;
    memory.over = under->whole.storage();
    if (kind != ImageKind::image1d_buffer || under != memory.over)
        memory.obstacle = "an image that shares a sub-buffer's, an image's or a 2D buffer's memory";
}

}  // namespace

const DeviceProfile* SeenCall::device() const {
    if (const auto* queue = at<TracedQueue>(0)) return queue->device;
    const auto* first = at<HostObject>(0);
    const auto* context = first != nullptr ? dynamic_cast<const TracedContext*>(first->context) : nullptr;
    return context != nullptr && !context->devices.empty() ? context->devices[0] : nullptr;
}

std::vector<Side> sides_of(const SeenCall& seen) {
    const std::vector<Side> sides = SideReader(seen).all();
    return std::ranges::count(sides, nullptr, &Side::memory) > 0 ? std::vector<Side>() : sides;
}

std::optional<NDRange> range_of(const TracedCall& launch) {
    if (launch.function() == Api::clEnqueueTask) return NDRange{.local = Size3{1, 1, 1}};
    if (!launch.enter.blob(4)) return std::nullopt;
    NDRange range{.dimensions = static_cast<unsigned>(launch[2]),
                  .global = sizes_at(launch, 4, 1),
                  .offset = sizes_at(launch, 3)};
    if (launch.enter.blob(5)) range.local = sizes_at(launch, 5, 1);
    return range;
}

void describe_memory(const SeenCall& seen, const TracedMemory* under, TracedMemory& memory) {
    const TracedCall& call = seen.call;
    const size_t flags = call.signature().name.ends_with("WithProperties") ? 2 : 1;
    memory.flags = call[flags];
    memory.whole = {&memory};
    if (call.is_named("clCreateBuffer")) {
        memory.whole = area_in(memory, {}, {call[flags + 1], 1, 1}, 0, 0);
    } else if (call.is_named("clCreateImage")) {
        describe_image(call, under, memory);
    } else if (under != nullptr && call.enter.blob(3)) {
        const cl_buffer_region region = call.enter.items<cl_buffer_region>(3)[0];
        memory.whole = area_in(*under, {region.origin, 0, 0}, {region.size, 1, 1}, 0, 0);
        memory.obstacle = under->obstacle;
        memory.flags |=
            under->flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY);
    } else {
        memory.obstacle = call.is_named("clCreateFrom")   ? "memory of a graphics library"
                          : call.is_named("clCreatePipe") ? "a pipe"
                                                          : "a part of a buffer that was not recorded";
    }
}

uint64_t property_in(std::span<const uint64_t> list, uint64_t key, uint64_t otherwise) {
    for (size_t i = 0; i + 1 < list.size(); i += 2) {
        if (list[i] == key) return list[i + 1];
    }
    return otherwise;
}

SamplerInfo sampler_of(const TracedCall& call) {
    const auto setting = [&](size_t argument, uint64_t key, uint64_t otherwise) {
        return call.function() == Api::clCreateSampler
                   ? call[argument]
                   : property_in(call.enter.items<uint64_t>(1), key, otherwise);
    };
    // `Addressing` is in the order of OpenCL's constants.
    return {
        setting(1, CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE) != 0,
        static_cast<Addressing>(setting(2, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP) - CL_ADDRESS_NONE),
        setting(3, CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST) == CL_FILTER_LINEAR ? Filter::linear
                                                                                  : Filter::nearest};
}

std::string noun_of(char kind) {
    static const std::map<char, const char*> nouns{{'c', "context"}, {'q', "queue"},   {'m', "memory object"},
                                                   {'k', "kernel"},  {'p', "program"}, {'e', "event"},
                                                   {'s', "sampler"}, {'d', "device"}};
    return nouns.at(kind);
}

std::string with_article(const std::string& noun) {
    return (noun.find_first_of("aeiou") == 0 ? "an " : "a ") + noun;
}

std::string noun_for(const HostObject& object) {
    const auto* memory = dynamic_cast<const TracedMemory*>(&object);
    return memory == nullptr ? noun_of(object.kind) : memory->image ? "image" : "buffer";
}

}  // namespace clpipe::capture
