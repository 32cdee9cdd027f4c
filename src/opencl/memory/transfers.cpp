#include "opencl/memory/transfers.hpp"

#include <cstring>

namespace clpipe {

HostArray Download::take() const {
    if (!events.empty()) cl::Event::waitForEvents(events);
    if (!part && !member) return raw;
    const HostArray elements = part ? extract(raw, *part) : raw;
    return member ? extract(elements, *member) : elements;
}

Transfers::Transfers(const Allocations& allocations, Queues& queues)
    : traits_(allocations.device().traits),
      allocations_(allocations),
      queues_(queues),
      copier_(allocations, queues),
      bulk_(allocations, queues) {
    if (traits_.tracks_initialisation) simulator_.emplace(allocations);
}

void Transfers::fill(const View& target, const DataSource& source) {
    // A GPU fills by launching a kernel, which takes longer than sending a flag or a few counters. Over
    // a network, a small write may wait 40 ms for TCP.
    const bool is_tiny =
        !traits_.maps_for_free && !traits_.is_remote && allocations_.bytes_of(target).size() <= 256;
    // The simulator takes what the device has filled for uninitialised.
    if (!target.member && !is_tiny && !simulator_ && copier_.fill(target, source.uniform_element())) return;
    if (!target.member && is_bulk(target)) return bulk_.upload(target, source);
    const HostArray data = HostArray::allocate(layout_of(target, allocations_.pipeline()));
    produce_all(source, data);
    write(target, data);
}

void Transfers::write(const View& target, const HostArray& data) {
    queues_.hold(data);
    if (const auto& image = resource(target).image) {
        const PixelCover pixels = pixel_cover(*image, target.region);
        return queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueWriteImage(allocations_.image(target.resource), CL_FALSE, pixels.origin,
                                         pixels.size, 0, 0, data.data(), slot.waits, slot.event);
        });
    }
    if (simulator_ && (target.member || !target.region.is_whole() || resource(target).over))
        return simulator_->write_part(target, data);
    const cl::Buffer& buffer = allocations_.buffer(target.resource);
    if (!target.member && target.region.is_contiguous()) {
        const Range bytes = allocations_.bytes_of(target);
        return queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueWriteBuffer(buffer, CL_FALSE, bytes.begin, bytes.size(), data.data(),
                                          slot.waits, slot.event);
        });
    }
    const ByteBoxes boxes = allocations_.boxes_of(target, bytes_in_element(target, allocations_.pipeline()));
    for (size_t i = 0; i < boxes.places.size(); ++i) {
        const BoxPlace& device = boxes.places[i];
        const BoxPlace host = boxes.packed(i);
        queues_.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueWriteBufferRect(buffer, CL_FALSE, device.origin, host.origin, boxes.size,
                                              device.row_pitch, device.slice_pitch, host.row_pitch,
                                              host.slice_pitch, data.data(), slot.waits, slot.event);
        });
    }
}

void Transfers::copy(const View& source, const View& target) {
    const bool is_simulated = simulator_ && !resource(target).image;
    if (!is_simulated && copier_.handles(source) && copier_.handles(target))
        return copier_.copy(source, target);
    write(target, {{resource(target).layout.type, target.region.shape}, read(source).storage});
}

HostArray Transfers::read(const View& source) {
    const Download download = make_room_for(source);
    const HostArray& raw = download.raw;
    if (is_bulk(source)) {
        bulk_.download(source, [&](Range elements, const std::byte* bytes) {
            std::memcpy(raw.element(elements.begin), bytes, elements.size() * raw.layout.type->size);
        });
    } else {
        enqueue_read(source, raw.data(), CL_TRUE);
    }
    return download.take();
}

HostArray Transfers::borrow(const View& source) {
    if (!traits_.maps_for_free || !is_bulk(source)) return read(source);
    return Download{{}, bulk_.map_for_reading(source), {}, source.member}.take();
}

Download Transfers::read_later(const View& source) {
    Download download = make_room_for(source);
    download.events = queues_.events_before();
    queues_.hold(download.raw);
    enqueue_read(source, download.raw.data(), CL_FALSE);
    if (source.region.count() > 0) download.events.push_back(queues_.flushed_event());
    return download;
}

void Transfers::read_in_chunks(const View& source, const ChunkSink& sink) {
    if (is_bulk(source) && !source.member) return bulk_.download(source, sink);
    const HostArray data = borrow(source);
    sink({0, data.layout.count()}, data.data());
}

Download Transfers::make_room_for(const View& source) const {
    const Resource& declared = resource(source);
    if (declared.image && source.region.count() > 0) {
        const PixelCover cover = pixel_cover(*declared.image, source.region);
        if (cover.part) return {{}, HostArray::allocate(cover.layout), cover.part, source.member};
    }
    return {{}, HostArray::allocate({declared.layout.type, source.region.shape}), {}, source.member};
}

/// For an image, it reads the whole pixels around the view.
void Transfers::enqueue_read(const View& source, std::byte* out, cl_bool blocking) {
    if (source.region.count() == 0) return;
    const auto submit = [&](const auto& call) {
        blocking == CL_TRUE ? queues_.enqueue_blocking(call) : queues_.enqueue(call);
    };
    if (const auto& image = resource(source).image) {
        const PixelCover cover = pixel_cover(*image, source.region);
        return submit([&](const QueueSlot& slot) {
            slot.queue.enqueueReadImage(allocations_.image(source.resource), blocking, cover.origin,
                                        cover.size, 0, 0, out, slot.waits, slot.event);
        });
    }
    const cl::Buffer& buffer = allocations_.buffer(source.resource);
    if (source.region.is_contiguous()) {
        const Range bytes = allocations_.bytes_of(source);
        return submit([&](const QueueSlot& slot) {
            slot.queue.enqueueReadBuffer(buffer, blocking, bytes.begin, bytes.size(), out, slot.waits,
                                         slot.event);
        });
    }
    const ByteBoxes boxes = allocations_.boxes_of(source);
    for (size_t i = 0; i < boxes.places.size(); ++i) {
        const BoxPlace& device = boxes.places[i];
        const BoxPlace host = boxes.packed(i);
        submit([&](const QueueSlot& slot) {
            slot.queue.enqueueReadBufferRect(buffer, blocking, device.origin, host.origin, boxes.size,
                                             device.row_pitch, device.slice_pitch, host.row_pitch,
                                             host.slice_pitch, out, slot.waits, slot.event);
        });
    }
}

}  // namespace clpipe
