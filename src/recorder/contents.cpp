// The data that a replay needs: what the program sends, what it gets back, and what a kernel finds in memory
// that nothing has filled. With chosen kernels, it is their arguments before and after each launch instead.

#include <pthread.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "recorder/live_call.hpp"

namespace clpipe::trace {
namespace {

using Extent = std::array<size_t, 3>;

/// Rows of bytes in the program's memory.
struct HostBox {
    const std::byte* start = nullptr;
    Extent size{};
    size_t row_pitch = 0;
    size_t slice_pitch = 0;

    /// A pitch of 0 leaves no gaps, as in OpenCL.
    HostBox(uint64_t address, Extent bytes, size_t row = 0, size_t slice = 0, Extent origin = {})
        : size(bytes),
          row_pitch(row != 0 ? row : size[0]),
          slice_pitch(slice != 0 ? slice : row_pitch * size[1]) {
        start = reinterpret_cast<const std::byte*>(address + origin[0] + origin[1] * row_pitch +
                                                   origin[2] * slice_pitch);
    }

    size_t bytes() const { return size[0] * size[1] * size[2]; }
    const std::byte* end() const {
        return start + (size[2] - 1) * slice_pitch + (size[1] - 1) * row_pitch + size[0];
    }
    bool overlaps(const HostBox& other) const { return start < other.end() && other.start < end(); }
};

Extent extent_at(const LiveCall& call, size_t i) {
    const auto* sizes = call.as<const size_t*>(i);
    return sizes != nullptr ? Extent{sizes[0], sizes[1], sizes[2]} : Extent{};
}

cl_mem_object_type type_of(const LiveCall& call, cl_mem memory) {
    return ask_for<cl_mem_object_type>(call.next.clGetMemObjectInfo, memory, CL_MEM_TYPE);
}

size_t image_figure(const LiveCall& call, cl_mem image, cl_image_info code) {
    return std::max<size_t>(ask_for<size_t>(call.next.clGetImageInfo, image, code), 1);
}

Extent whole_image(const LiveCall& call, cl_mem image) {
    const size_t width = image_figure(call, image, CL_IMAGE_WIDTH);
    const size_t layers = image_figure(call, image, CL_IMAGE_ARRAY_SIZE);
    if (type_of(call, image) == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {width, layers, 1};
    return {width, image_figure(call, image, CL_IMAGE_HEIGHT),
            std::max(image_figure(call, image, CL_IMAGE_DEPTH), layers)};
}

HostBox image_box(const LiveCall& call, cl_mem image, uint64_t address, Extent pixels, size_t row,
                  size_t slice) {
    pixels[0] *= image_figure(call, image, CL_IMAGE_ELEMENT_SIZE);
    // The layers of a 1D array are its rows, but lie a slice apart.
    if (type_of(call, image) == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return {address, pixels, slice != 0 ? slice : row};
    return {address, pixels, row, slice};
}

void write_data_record(const LiveCall& call, DataRole role, cl_mem memory, uint64_t offset, uint64_t bytes) {
    call.writer.write(
        {RecordKind::data,
         {call.number, static_cast<uint64_t>(role), reinterpret_cast<uint64_t>(memory), offset, bytes}});
}

void save_box(const LiveCall& call, const HostBox& box) {
    const bool has_gaps = box.end() != box.start + box.bytes();
    std::vector<const std::byte*> rows{box.start};
    for (size_t row = 1; has_gaps && row < box.size[1] * box.size[2]; ++row)
        rows.push_back(box.start + row / box.size[1] * box.slice_pitch + row % box.size[1] * box.row_pitch);
    const uint64_t offset = call.writer.reserve_data(box.bytes());
    if (call.writer.write_data(offset, rows, has_gaps ? box.size[0] : box.bytes()))
        write_data_record(call, DataRole::moved, nullptr, offset, box.bytes());
}

/// Reads all of `memory` in pieces, on the call's queue.
void save_memory(const LiveCall& call, cl_mem memory, DataRole role) {
    constexpr size_t piece_bytes = 8 << 20;
    auto* const queue = call.as<cl_command_queue>(0);
    const bool is_buffer = type_of(call, memory) == CL_MEM_OBJECT_BUFFER;
    const Extent size = is_buffer
                            ? Extent{1, ask_for<size_t>(call.next.clGetMemObjectInfo, memory, CL_MEM_SIZE), 1}
                            : whole_image(call, memory);
    const size_t row_bytes = is_buffer ? 1 : size[0] * image_figure(call, memory, CL_IMAGE_ELEMENT_SIZE);
    const size_t bytes = row_bytes * size[1] * size[2];
    const uint64_t offset = call.writer.reserve_data(bytes);
    std::vector<std::byte> piece;
    for (size_t done = 0; done < bytes; done += piece.size()) {
        const Extent origin{0, done / row_bytes % size[1], done / row_bytes / size[1]};
        const Extent region{size[0], std::min(piece_bytes / row_bytes + 1, size[1] - origin[1]), 1};
        piece.resize(region[1] * row_bytes);
        std::byte* const start = piece.data();
        const cl_int status =
            is_buffer ? call.next.clEnqueueReadBuffer(queue, memory, CL_TRUE, done, piece.size(), start, 0,
                                                      nullptr, nullptr)
                      : call.next.clEnqueueReadImage(queue, memory, CL_TRUE, origin.data(), region.data(), 0,
                                                     0, start, 0, nullptr, nullptr);
        if (status != CL_SUCCESS) return;
        // New memory is mostly zeros, which stay a hole in the file.
        if (done + piece.size() < bytes &&
            std::ranges::all_of(piece, [](std::byte each) { return each == std::byte{0}; }))
            continue;
        if (!call.writer.write_data(offset + done, {&start, 1}, piece.size())) return;
    }
    write_data_record(call, role, memory, offset, bytes);
}

/// A transfer whose bytes can be taken only when it is over.
struct Unfinished {
    Unfinished(const LiveCall& made_by, cl_event end, const HostBox& bytes)
        : call(made_by), event(end), box(bytes) {}
    Unfinished(const Unfinished&) = delete;
    Unfinished& operator=(const Unfinished&) = delete;
    ~Unfinished() { call.next.clReleaseEvent(event); }

    LiveCall call;
    cl_event event;
    HostBox box;
    std::once_flag saving;
};

/// No driver is called under its lock, since a driver's thread may come here with locks of its own.
struct Contents {
    struct Memory {
        uint64_t references = 1;
        /// The trace has all of its bytes, or a replay computes them.
        bool is_known = false;
    };

    std::mutex mutex;
    std::map<cl_mem, Memory> memories;
    /// Each argument that has the size of a handle.
    std::map<cl_kernel, std::map<uint64_t, cl_mem>> arguments;
    std::multimap<std::pair<cl_mem, uint64_t>, std::optional<HostBox>> mappings;
    std::vector<std::shared_ptr<Unfinished>> unfinished;
    /// A read of our own might then wait for ever.
    std::atomic<int64_t> unset_user_events = 0;
};

Contents& contents() {
    static Contents* kept = [] {
        // A child must not finish its parent's transfers.
        pthread_atfork(nullptr, nullptr, [] { kept = new Contents; });
        return new Contents;
    }();
    return *kept;
}

template <typename Work>
auto with_contents(const Work& work) {
    const std::lock_guard lock(contents().mutex);
    return work(contents());
}

/// Saves the transfers that are over, and gives up those whose memory is about to be `overwritten`.
void save_finished(const std::optional<HostBox>& overwritten = {}) {
    for (const auto& each : with_contents([](Contents& all) { return all.unfinished; })) {
        const bool is_lost = overwritten && overwritten->overlaps(each->box);
        if (overwritten && !is_lost) continue;
        cl_int state = CL_QUEUED;
        each->call.next.clGetEventInfo(each->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                                       nullptr);
        if (state > CL_COMPLETE && !is_lost) continue;
        std::call_once(each->saving, [&] {
            if (state == CL_COMPLETE) save_box(each->call, each->box);
        });
        with_contents([&](Contents& all) { std::erase(all.unfinished, each); });
    }
}

bool is_awaited(const HostBox& box) {
    return with_contents([&](Contents& all) {
        return std::ranges::any_of(all.unfinished, [&](const auto& each) { return each->box.overlaps(box); });
    });
}

/// The host's side of a read, a write or a map.
std::optional<HostBox> host_side(const LiveCall& call) {
    const auto& given = call.arguments;
    switch (call.function) {
        case Api::clEnqueueReadBuffer:
        case Api::clEnqueueWriteBuffer: return HostBox(given[5], {given[4], 1, 1});
        case Api::clEnqueueReadBufferRect:
        case Api::clEnqueueWriteBufferRect:
            return HostBox(given[10], extent_at(call, 5), given[8], given[9], extent_at(call, 4));
        case Api::clEnqueueReadImage:
        case Api::clEnqueueWriteImage:
            return image_box(call, call.as<cl_mem>(1), given[7], extent_at(call, 4), given[5], given[6]);
        case Api::clEnqueueMapBuffer: return HostBox(call.result, {given[5], 1, 1});
        case Api::clEnqueueMapImage:
            return image_box(call, call.as<cl_mem>(1), call.result, extent_at(call, 5),
                             *call.as<const size_t*>(6), given[7] != 0 ? *call.as<const size_t*>(7) : 0);
        default: return std::nullopt;
    }
}

bool is_named(const LiveCall& call, std::string_view start) {
    return signature_of(call.function).name.starts_with(start);
}

bool has_chosen_kernels(const LiveCall& call) {
    return call.writer.control.kernels[0] != '\0';
}

/// Gives whether it was known before.
bool mark_known(cl_mem memory) {
    return with_contents([&](Contents& all) {
        const auto found = all.memories.find(memory);
        return found == all.memories.end() || std::exchange(found->second.is_known, true);
    });
}

/// In the order of the parameters, each once.
std::vector<cl_mem> memory_arguments(cl_kernel kernel) {
    return with_contents([&](Contents& all) {
        std::vector<cl_mem> live;
        for (const auto& [index, memory] : all.arguments[kernel]) {
            if (all.memories.contains(memory) && std::ranges::count(live, memory) == 0)
                live.push_back(memory);
        }
        return live;
    });
}

/// Waits until the call's command could start, or has ended if it has been made.
bool catch_up(const LiveCall& call) {
    const size_t list = call.index_of('E');
    if (contents().unset_user_events > 0 || call.next.clFinish(call.as<cl_command_queue>(0)) != CL_SUCCESS)
        return false;
    return call.arguments[list] == 0 ||
           call.next.clWaitForEvents(call.arguments[list - 1], call.as<const cl_event*>(list)) == CL_SUCCESS;
}

void save_memories(const LiveCall& call, const std::vector<cl_mem>& memories, DataRole role) {
    if (memories.empty() || !catch_up(call)) return;
    for (cl_mem memory : memories) save_memory(call, memory, role);
}

void save_launch_inputs(const LiveCall& call) {
    std::vector<cl_mem> memories = memory_arguments(call.as<cl_kernel>(1));
    if (!has_chosen_kernels(call)) std::erase_if(memories, mark_known);
    if (!memories.empty() && is_chosen(call, call.as<cl_kernel>(1)))
        save_memories(call, memories, DataRole::before);
}

void save_unmapped(const LiveCall& call) {
    save_finished(HostBox(call.arguments[2], {1, 1, 1}));
    const auto mapping = with_contents([&](Contents& all) {
        return all.mappings.extract({call.as<cl_mem>(1), call.arguments[2]});
    });
    if (mapping && mapping.mapped()) save_box(call, *mapping.mapped());
}

/// A program that is told of an event's end by a callback may free the memory in it.
void wrap_callback(LiveCall& call) {
    using Callback = void(CL_CALLBACK*)(cl_event, cl_int, void*);
    using Original = std::pair<Callback, void*>;
    const Callback saving_first = [](cl_event event, cl_int state, void* data) {
        const std::unique_ptr<Original> original(static_cast<Original*>(data));
        save_finished();
        original->first(event, state, original->second);
    };
    call.arguments[3] = reinterpret_cast<uint64_t>(new Original(call.as<Callback>(2), call.as<void*>(3)));
    call.arguments[2] = reinterpret_cast<uint64_t>(saving_first);
}

void save_new_memory(const LiveCall& call) {
    auto* const memory = reinterpret_cast<cl_mem>(call.result);
    const auto& given = call.arguments;
    const size_t first = is_named(call, "clCreateBufferWith") || is_named(call, "clCreateImageWith") ? 2 : 1;
    const bool is_image = is_named(call, "clCreateImage");
    if (!is_image && !is_named(call, "clCreateBuffer") && call.function != Api::clCreateSubBuffer) return;
    const bool has_data = (given[first] & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0;
    const auto* description = reinterpret_cast<const cl_image_desc*>(call.argument_with('i'));
    cl_mem parent =
        description != nullptr ? description->buffer : reinterpret_cast<cl_mem>(call.argument_with('m'));
    with_contents([&](Contents& all) {
        const auto under = all.memories.find(parent);
        all.memories[memory] = {.is_known =
                                    has_data || (under != all.memories.end() && under->second.is_known)};
    });
    if (!has_data || has_chosen_kernels(call)) return;
    const uint64_t address = given[call.index_of('r') - 1];
    if (!is_image) return save_box(call, HostBox(address, {given[first + 1], 1, 1}));
    std::array<size_t, 2> pitches{given[5], 0};
    if (call.function == Api::clCreateImage3D) pitches = {given[6], given[7]};
    if (description != nullptr) pitches = {description->image_row_pitch, description->image_slice_pitch};
    save_box(call, image_box(call, memory, address, whole_image(call, memory), pitches[0], pitches[1]));
}

void save_transfer(const LiveCall& call, const HostBox& box) {
    const bool is_map = is_named(call, "clEnqueueMap");
    const bool is_write = is_named(call, "clEnqueueWrite");
    if (is_map) {
        const bool may_write = call.arguments[3] != CL_MAP_READ;
        with_contents([&](Contents& all) {
            all.mappings.emplace(std::pair(call.as<cl_mem>(1), call.result),
                                 may_write ? std::optional(box) : std::nullopt);
        });
        if ((call.arguments[3] & CL_MAP_WRITE_INVALIDATE_REGION) != 0) return;
    }
    // The bytes of a write may still be to come, from a read or from a host that holds it back.
    const bool is_ready = is_write && contents().unset_user_events == 0 && !is_awaited(box);
    if (call.argument_with('b') != 0 || is_ready) return save_box(call, box);
    cl_event event = *reinterpret_cast<cl_event*>(call.argument_with('o'));
    call.next.clRetainEvent(event);
    const auto transfer = std::make_shared<Unfinished>(call, event, box);
    with_contents([&](Contents& all) { all.unfinished.push_back(transfer); });
}

/// The driver has converted the colour to the image's format, so one pixel is read back.
void save_fill_pixel(const LiveCall& call) {
    std::array<std::byte, sizeof(cl_float4)> pixel{};
    const Extent one{1, 1, 1};
    if (catch_up(call) && call.next.clEnqueueReadImage(call.as<cl_command_queue>(0), call.as<cl_mem>(1),
                                                       CL_TRUE, call.as<const size_t*>(3), one.data(), 0, 0,
                                                       pixel.data(), 0, nullptr, nullptr) == CL_SUCCESS)
        save_box(call,
                 image_box(call, call.as<cl_mem>(1), reinterpret_cast<uint64_t>(pixel.data()), one, 0, 0));
}

/// Spares the read before its first launch.
void note_whole_write(const LiveCall& call, size_t target, uint64_t bytes) {
    if (bytes == ask_for<size_t>(call.next.clGetMemObjectInfo, call.as<cl_mem>(target), CL_MEM_SIZE))
        mark_known(call.as<cl_mem>(target));
}

void follow_objects(const LiveCall& call) {
    if (signature_of(call.function).result == 'm') return save_new_memory(call);
    with_contents([&](Contents& all) {
        const auto memory = all.memories.find(call.as<cl_mem>(0));
        auto* const made = reinterpret_cast<cl_kernel>(call.result);
        if (call.function == Api::clRetainMemObject && memory != all.memories.end())
            ++memory->second.references;
        if (call.function == Api::clCreateKernel) all.arguments.erase(made);
        if (call.function == Api::clCloneKernel) all.arguments[made] = all.arguments[call.as<cl_kernel>(0)];
        if (call.function == Api::clSetKernelArg && call.arguments[2] == sizeof(void*) &&
            call.arguments[3] != 0)
            std::copy_n(call.as<const char*>(3), sizeof(void*),
                        reinterpret_cast<char*>(&all.arguments[call.as<cl_kernel>(0)][call.arguments[1]]));
        if (call.function == Api::clCreateUserEvent) ++all.unset_user_events;
        if (call.function == Api::clSetUserEventStatus) --all.unset_user_events;
    });
}

}  // namespace

void save_contents_before(LiveCall& call) {
    if (is_launch(call.function)) return save_launch_inputs(call);
    if (call.function == Api::clReleaseMemObject) {
        with_contents([&](Contents& all) {
            const auto memory = all.memories.find(call.as<cl_mem>(0));
            if (memory != all.memories.end() && --memory->second.references == 0) all.memories.erase(memory);
        });
    }
    if (has_chosen_kernels(call)) return;
    if (call.function == Api::clEnqueueUnmapMemObject) save_unmapped(call);
    if (call.function == Api::clSetEventCallback && call.arguments[2] != 0) wrap_callback(call);
    if (is_named(call, "clEnqueueCopy") && !mark_known(call.as<cl_mem>(1)))
        save_memories(call, {call.as<cl_mem>(1)}, DataRole::before);
    if (is_named(call, "clEnqueueRead") && call.arguments[1] != 0) save_finished(host_side(call));
    if (call.index_of('b') != std::string_view::npos && call.argument_with('b') == 0 &&
        call.argument_with('o') == 0)
        call.arguments[call.index_of('o')] = reinterpret_cast<uint64_t>(&call.own_event);
}

void save_contents_after(LiveCall& call, bool ends_capture) {
    if (call.status != CL_SUCCESS) return;
    follow_objects(call);
    if (is_launch(call.function) &&
        (ends_capture || (has_chosen_kernels(call) && is_chosen(call, call.as<cl_kernel>(1)))))
        save_memories(call, memory_arguments(call.as<cl_kernel>(1)), DataRole::after);
    if (has_chosen_kernels(call)) return;
    if (const std::optional<HostBox> box = host_side(call)) {
        save_transfer(call, *box);
        if (is_named(call, "clEnqueueWrite")) note_whole_write(call, 1, box->bytes());
    }
    if (call.function == Api::clEnqueueFillBuffer) note_whole_write(call, 1, call.arguments[5]);
    if (call.function == Api::clEnqueueCopyBuffer) note_whole_write(call, 2, call.arguments[5]);
    if (call.function == Api::clEnqueueFillImage) save_fill_pixel(call);
    if (call.own_event != nullptr) call.next.clReleaseEvent(call.own_event);
    // After any of these, the program may know that a transfer is over.
    if (call.argument_with('b') != 0 || call.function == Api::clFinish ||
        call.function == Api::clWaitForEvents || is_named(call, "clGetEvent"))
        save_finished();
}

}  // namespace clpipe::trace
