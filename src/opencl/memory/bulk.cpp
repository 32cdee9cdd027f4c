#include "opencl/memory/bulk.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace clpipe {
namespace {

/// Below this, pinning the chunks takes longer than they save.
constexpr uint64_t least_staged_bytes = 16 << 20;
/// More only contend for the file: on an H100 with 16 cores, 16 threads took a fifth longer.
constexpr unsigned most_staging_threads = 8;

/// Cuts an array into chunks of whole elements.
struct Chunking {
    uint64_t elements = 0;
    uint64_t per_chunk = 1;

    uint64_t count() const { return divide_up(elements, per_chunk); }
    Range at(uint64_t chunk) const {
        return {chunk * per_chunk, std::min((chunk + 1) * per_chunk, elements)};
    }
};

cl_int unmap_and_wait(const cl::CommandQueue& queue, const cl::Buffer& buffer, void* mapped) {
    cl::Event event;
    const cl_int status = clEnqueueUnmapMemObject(queue(), buffer(), mapped, 0, nullptr, &event());
    if (status != CL_SUCCESS) return status;
    const cl_int waited = clWaitForEvents(1, &event());
    return waited == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ? event_status(event) : waited;
}

}  // namespace

bool BulkTransfers::suits(const View& view) const {
    const uint64_t bytes = view.region.count() * element_bytes(view);
    return bytes >= (device_.traits.maps_for_free ? least_mapped_bytes : least_staged_bytes) &&
           element_bytes(view) <= PinnedPool::chunk_bytes && !allocations_.resource(view).image &&
           view.region.is_contiguous();
}

void BulkTransfers::upload(const View& target, const DataSource& source) {
    if (device_.traits.maps_for_free) {
        produce_all(source, map(target, CL_MAP_WRITE_INVALIDATE_REGION));
        check_unmaps();
        return queues_.wait();
    }
    stage(target, [&](Range elements, Range bytes, std::byte* room) {
        source.produce(elements, room);
        cl::Event written;
        queues_.current_queue().enqueueWriteBuffer(allocations_.buffer(target.resource), CL_FALSE,
                                                   bytes.begin, bytes.size(), room, nullptr, &written);
        written.wait();
    });
}

void BulkTransfers::download(const View& source, const ChunkSink& sink) {
    if (device_.traits.maps_for_free) {
        const HostArray mapped = map_for_reading(source);
        const Chunking chunks{source.region.count(), PinnedPool::chunk_bytes / element_bytes(source)};
        parallel_for(chunks.count(), core_count(),
                     [&](uint64_t chunk) { sink(chunks.at(chunk), mapped.element(chunks.at(chunk).begin)); });
        return queues_.wait();
    }
    stage(source, [&](Range elements, Range bytes, std::byte* room) {
        cl::Event read;
        queues_.current_queue().enqueueReadBuffer(allocations_.buffer(source.resource), CL_FALSE, bytes.begin,
                                                  bytes.size(), room, nullptr, &read);
        read.wait();
        sink(elements, room);
    });
}

HostArray BulkTransfers::map_for_reading(const View& source) {
    return map(source, CL_MAP_READ);
}

void BulkTransfers::check_unmaps() const {
    check_call(*unmap_status_, "clEnqueueUnmapMemObject");
}

HostArray BulkTransfers::map(const View& view, cl_map_flags flags) {
    const cl::Buffer& buffer = allocations_.buffer(view.resource);
    const Range bytes = allocations_.bytes_of(view);
    void* mapped = nullptr;
    queues_.enqueue_blocking([&](const QueueSlot& slot) {
        mapped = slot.queue.enqueueMapBuffer(buffer, CL_TRUE, flags, bytes.begin, bytes.size(), slot.waits,
                                             slot.event);
    });
    const auto unmap = [queue = queues_.current_queue(), buffer = buffer,
                        kept = unmap_status_](std::byte* memory) {
        if (const cl_int status = unmap_and_wait(queue, buffer, memory); status != CL_SUCCESS) *kept = status;
    };
    return {{allocations_.resource(view).layout.type, view.region.shape},
            std::shared_ptr<std::byte>(static_cast<std::byte*>(mapped), unmap)};
}

/// The bus is far faster than one thread that reads or writes a file, so a chunk for each thread
/// keeps them all busy.
void BulkTransfers::stage(const View& view, const ChunkWork& work) {
    const uint64_t start = allocations_.bytes_of(view).begin;
    const uint64_t element = element_bytes(view);
    const Chunking chunks{view.region.count(), PinnedPool::chunk_bytes / element};
    queues_.wait();
    parallel_for(chunks.count(), std::min(core_count(), most_staging_threads), [&](uint64_t chunk) {
        const Range elements = chunks.at(chunk);
        const auto room = device_.pinned.borrow(device_.context(), queues_.current_queue());
        work(elements, {start + elements.begin * element, start + elements.end * element}, room.get());
    });
    queues_.wait();
}

}  // namespace clpipe
