#include "opencl/memory/copier.hpp"

#include <algorithm>
#include <numeric>

namespace clpipe {
namespace {

/// A pattern that clEnqueueFillBuffer takes and that repeats to give `element`; else empty.
std::span<const std::byte> fill_pattern(std::span<const std::byte> element) {
    constexpr size_t largest_pattern = 128;
    const size_t size = std::gcd(element.size(), largest_pattern);
    const bool repeats = std::equal(element.begin() + size, element.end(), element.begin());
    return element.first(repeats ? size : 0);
}

/// The bindings take only a pattern whose size is known when compiling.
void enqueue_fill(const QueueSlot& slot, const cl::Buffer& buffer, Range bytes,
                  std::span<const std::byte> pattern) {
    cl::Event event;
    check_call(clEnqueueFillBuffer(slot.queue(), buffer(), pattern.data(), pattern.size(), bytes.begin,
                                   bytes.size(), slot.waits != nullptr ? slot.waits->size() : 0,
                                   slot.waits != nullptr ? &slot.waits->front()() : nullptr,
                                   slot.event != nullptr ? &event() : nullptr),
               "clEnqueueFillBuffer");
    if (slot.event != nullptr) *slot.event = std::move(event);
}

}  // namespace

/// NVIDIA's driver refuses to copy from a buffer to the layers of a 1D array.
bool Copier::handles(const View& view) const {
    const auto& image = resource(view).image;
    return !image || image->kind != ImageKind::image1d_array;
}

void Copier::copy(const View& source, const View& target) {
    // Under two names for one memory, the sides may overlap.
    const Pipeline& pipeline = allocations_.pipeline();
    if (source.resource == target.resource ||
        pipeline.memory_of(source.resource) != pipeline.memory_of(target.resource)) {
        if (const auto from = stretch_facing(source, target)) return scatter(*from, target);
        if (const auto to = stretch_facing(target, source)) return gather(source, *to);
        if (copy_alike(source, target)) return;
    }
    const Stretch scratch = scratch_for(source);
    gather(source, scratch);
    scatter(scratch, target);
}

bool Copier::fill(const View& target, std::span<const std::byte> element) {
    if (element.empty() || !handles(target)) return false;
    const std::span<const std::byte> pattern = fill_pattern(element);
    if (pattern.empty()) return false;
    // clEnqueueFillImage converts a colour, and so cannot set every stored value exactly.
    const std::optional<Stretch> direct = stretch(target);
    const Stretch filled = direct ? *direct : scratch_for(target);
    queues_.enqueue([&](const QueueSlot& slot) { enqueue_fill(slot, filled.buffer, filled.bytes, pattern); });
    if (!direct) scatter(filled, target);
    return true;
}

std::optional<Copier::Stretch> Copier::stretch(const View& view) const {
    if (resource(view).image || !view.region.is_contiguous()) return std::nullopt;
    return Stretch{allocations_.buffer(view.resource), allocations_.bytes_of(view)};
}

/// The packed side of a rectangle copy has to start on a row of its own pitch, and two pitches
/// within one buffer are an error.
std::optional<Copier::Stretch> Copier::stretch_facing(const View& view, const View& other) const {
    std::optional<Stretch> found = stretch(view);
    if (!found || resource(other).image || other.region.is_contiguous()) return found;
    return found->bytes.begin == 0 && view.resource != other.resource ? found : std::nullopt;
}

Copier::Stretch Copier::scratch_for(const View& view) const {
    const uint64_t bytes = view.region.count() * resource(view).layout.type->size;
    return {cl::Buffer(allocations_.device().context(), CL_MEM_READ_WRITE, bytes), {0, bytes}};
}

/// Copies between two images, or two rectangles, of the same form. False for any other pair.
bool Copier::copy_alike(const View& source, const View& target) {
    const auto& source_image = resource(source).image;
    const auto& target_image = resource(target).image;
    if (source_image && target_image) {
        if (source_image->format != target_image->format || source_image->kind != target_image->kind)
            return false;
        const PixelCover from = pixel_cover(*source_image, source.region);
        const PixelCover to = pixel_cover(*target_image, target.region);
        if (from.size != to.size) return false;
        queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueCopyImage(allocations_.image(source.resource),
                                        allocations_.image(target.resource), from.origin, to.origin,
                                        from.size, slot.waits, slot.event);
        });
        return true;
    }
    // Drivers differ on which rectangles of one buffer they take to overlap.
    if (source_image || target_image || source.resource == target.resource) return false;
    const ByteBoxes from = allocations_.boxes_of(source);
    const ByteBoxes to = allocations_.boxes_of(target);
    if (from.size != to.size) return false;
    for (size_t i = 0; i < from.places.size(); ++i) {
        copy_box(allocations_.buffer(source.resource), from.places[i], allocations_.buffer(target.resource),
                 to.places[i], from.size);
    }
    return true;
}

void Copier::copy_box(const cl::Buffer& source, const BoxPlace& from, const cl::Buffer& target,
                      const BoxPlace& to, const Triple& size) {
    queues_.enqueue([&](const QueueSlot& slot) {
        slot.queue.enqueueCopyBufferRect(source, target, from.origin, to.origin, size, from.row_pitch,
                                         from.slice_pitch, to.row_pitch, to.slice_pitch, slot.waits,
                                         slot.event);
    });
}

void Copier::gather(const View& source, const Stretch& target) {
    if (const auto& image = resource(source).image) {
        const PixelCover from = pixel_cover(*image, source.region);
        return queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueCopyImageToBuffer(allocations_.image(source.resource), target.buffer,
                                                from.origin, from.size, target.bytes.begin, slot.waits,
                                                slot.event);
        });
    }
    const ByteBoxes from = allocations_.boxes_of(source);
    for (size_t i = 0; i < from.places.size(); ++i) {
        copy_box(allocations_.buffer(source.resource), from.places[i], target.buffer, from.packed(i),
                 from.size);
    }
}

void Copier::scatter(const Stretch& source, const View& target) {
    if (const auto& image = resource(target).image) {
        const PixelCover to = pixel_cover(*image, target.region);
        return queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueCopyBufferToImage(source.buffer, allocations_.image(target.resource),
                                                source.bytes.begin, to.origin, to.size, slot.waits,
                                                slot.event);
        });
    }
    if (const auto to = stretch(target)) {
        return queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueCopyBuffer(source.buffer, to->buffer, source.bytes.begin, to->bytes.begin,
                                         source.bytes.size(), slot.waits, slot.event);
        });
    }
    const ByteBoxes to = allocations_.boxes_of(target);
    for (size_t i = 0; i < to.places.size(); ++i) {
        copy_box(source.buffer, to.packed(i), allocations_.buffer(target.resource), to.places[i], to.size);
    }
}

}  // namespace clpipe
