// The layer's entry points, and the one function that every recorded call goes through.

#include <CL/cl_layer.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "recorder/live_call.hpp"

namespace clpipe::trace {
namespace {

using Words = std::array<uint64_t, most_api_arguments>;
/// Calls the driver's function.
using Forward = uint64_t (*)(const cl_icd_dispatch&, const Words&);

/// A program that spins on its events would fill the trace, so only the first question about each is
/// recorded, and the first answer that it has completed.
class Polling {
public:
    bool is_repeat(const LiveCall& call) {
        const bool is_poll =
            call.function == Api::clGetEventInfo && call.arguments[1] == CL_EVENT_COMMAND_EXECUTION_STATUS;
        // After any other call, an event may be a new one at the same address.
        static std::atomic<uint64_t> other_calls = 0;
        if (!is_poll) other_calls.fetch_add(1, std::memory_order_relaxed);
        if (!is_poll) return false;
        if (const uint64_t now = other_calls; std::exchange(other_calls_, now) != now) count_ = 0;
        if (find(call) != count_) return true;
        if (count_ < events_.size()) events_[count_++] = {call.arguments[0], false};
        return false;
    }

    void note_answer(const LiveCall& call) {
        if (call.function != Api::clGetEventInfo || call.arguments[1] != CL_EVENT_COMMAND_EXECUTION_STATUS ||
            call.status != CL_SUCCESS || call.arguments[3] == 0 || *call.as<const cl_int*>(3) != CL_COMPLETE)
            return;
        if (const size_t at = find(call); at == count_ || !std::exchange(events_[at].second, true))
            call.writer.write({RecordKind::completed, {call.arguments[0]}});
    }

private:
    size_t find(const LiveCall& call) const {
        return std::find_if(events_.begin(), events_.begin() + count_,
                            [&](const auto& each) { return each.first == call.arguments[0]; }) -
               events_.begin();
    }

    std::array<std::pair<uint64_t, bool>, 16> events_{};
    size_t count_ = 0;
    uint64_t other_calls_ = 0;
};

void write_enter(LiveCall& call) {
    std::array<uint64_t, most_api_arguments + 1> words{};
    std::ranges::copy(call.arguments, words.begin() + 1);
    NewRecord enter(RecordKind::enter,
                    std::span(words).first(signature_of(call.function).arguments.size() + 1), call.function);
    add_inputs(call, enter);
    call.number = call.writer.write_call(enter);
}

/// Tells a query that the driver does not know, for which it gives 0, from one with too little room.
uint64_t needed_bytes(const LiveCall& call, Forward forward) {
    if (call.status != CL_INVALID_VALUE || !signature_of(call.function).is_query) return 0;
    size_t bytes = 0;
    Words arguments = call.arguments;
    const size_t room = signature_of(call.function).arguments.size() - 3;
    std::ranges::copy(std::array<uint64_t, 3>{0, 0, reinterpret_cast<uint64_t>(&bytes)}, &arguments[room]);
    return forward(call.next, arguments) == CL_SUCCESS && bytes > call.arguments[room] ? bytes : 0;
}

void write_leave(const LiveCall& call, Forward forward) {
    const size_t place = signature_of(call.function).event;
    const cl_event* event = place != std::string_view::npos ? call.as<const cl_event*>(place) : nullptr;
    const bool has_event = call.status == CL_SUCCESS && event != nullptr && event != &call.own_event;
    NewRecord leave(RecordKind::leave,
                    {call.number, static_cast<uint64_t>(call.status), call.result,
                     has_event ? reinterpret_cast<uint64_t>(*event) : needed_bytes(call, forward)});
    add_outputs(call, leave);
    call.writer.write(leave);
}

bool is_last_launch(const LiveCall& call) {
    TraceControl& control = call.writer.control;
    return control.most_launches > 0 && is_launch(call.function) && call.status == CL_SUCCESS &&
           is_chosen(call, call.as<cl_kernel>(1)) && ++control.launches == control.most_launches;
}

uint64_t pass_on(const cl_icd_dispatch& next, Api function, const Words& arguments, Forward forward) {
    TraceWriter* const writer = TraceWriter::of_this_process();
    if (writer == nullptr || !writer->is_recording()) return forward(next, arguments);
    LiveCall call{next, *writer, function, arguments};
    thread_local Polling polling;
    const bool is_recorded = !polling.is_repeat(call);
    if (is_recorded) write_enter(call);
    if (writer->control.with_data) save_contents_before(call);

    // A program that ignores an error code may give no place for it.
    const size_t error_code = signature_of(function).error_code;
    if (error_code != std::string_view::npos && arguments[error_code] == 0)
        call.arguments[error_code] = reinterpret_cast<uint64_t>(&call.status);
    call.result = forward(next, call.arguments);
    if (error_code != std::string_view::npos) call.status = *call.as<const cl_int*>(error_code);
    if (signature_of(function).result == '#') call.status = static_cast<cl_int>(call.result);

    const bool ends_capture = is_last_launch(call);
    if (writer->control.with_data) save_contents_after(call, ends_capture);
    if (is_recorded) write_leave(call, forward);
    polling.note_answer(call);
    if (ends_capture) writer->stop(Stop::launch_limit);
    return call.result;
}

template <typename To, typename From>
To word_cast(From value) {
    if constexpr (std::is_pointer_v<To> || std::is_pointer_v<From>) {
        return std::bit_cast<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

/// A process may hold two loaders, as with PyOpenCL's wheel beside OpenCV, and each has its own drivers.
struct LoaderSlot {
    cl_icd_dispatch next;
    cl_icd_dispatch hooks;
};

std::array<LoaderSlot, 2> loaders{};

template <Api function, auto member,
          typename Pointer = std::remove_cvref_t<decltype(cl_icd_dispatch{}.*member)>>
struct Hook;

template <Api function, auto member, typename Result, typename... Arguments>
struct Hook<function, member, Result (*)(Arguments...)> {
    static_assert(signature_of(function).arguments.size() == sizeof...(Arguments));

    static uint64_t forward(const cl_icd_dispatch& next, const Words& words) {
        return [&]<size_t... i>(std::index_sequence<i...>) {
            return word_cast<uint64_t>((next.*member)(word_cast<Arguments>(words[i])...));
        }
        (std::index_sequence_for<Arguments...>{});
    }

    template <size_t loader>
    static Result CL_API_CALL call(Arguments... arguments) {
        return word_cast<Result>(
            pass_on(loaders[loader].next, function, {word_cast<uint64_t>(arguments)...}, forward));
    }
};

template <size_t loader>
const cl_icd_dispatch* hooks_before(const cl_icd_dispatch* next, size_t entries) {
    LoaderSlot& slot = loaders[loader];
    std::memcpy(&slot.next, next, entries * sizeof(void*));
    slot.hooks = slot.next;
#define CLPIPE_HOOK(name, letters) \
    slot.hooks.name = Hook<Api::name, &cl_icd_dispatch::name>::template call<loader>;
    CLPIPE_RECORDED_FUNCTIONS(CLPIPE_HOOK)
#undef CLPIPE_HOOK
    return &slot.hooks;
}

}  // namespace
}  // namespace clpipe::trace

#define CLPIPE_LAYER_ENTRY extern "C" __attribute__((visibility("default"))) cl_int CL_API_CALL

CLPIPE_LAYER_ENTRY clGetLayerInfo(cl_layer_info name, size_t room, void* value, size_t* size) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value != nullptr && room < sizeof version)) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, &version, sizeof version);
    if (size != nullptr) *size = sizeof version;
    return CL_SUCCESS;
}

// Newer loaders skip a layer that lacks this entry point, and older headers do not declare it.
CLPIPE_LAYER_ENTRY clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* next,
                                             cl_uint* our_entries, const cl_icd_dispatch** ours,
                                             const cl_ulong* /*properties*/) {
    using namespace clpipe::trace;
    static std::atomic<size_t> started = 0;
    const size_t loader = started++;
    if (next == nullptr || our_entries == nullptr || ours == nullptr || loader >= loaders.size())
        return CL_INVALID_VALUE;
    *our_entries = std::min<size_t>(entries, sizeof(cl_icd_dispatch) / sizeof(void*));
    *ours = loader == 0 ? hooks_before<0>(next, *our_entries) : hooks_before<1>(next, *our_entries);
    // A trace with no calls still shows that the layer was loaded.
    if (TraceWriter* writer = TraceWriter::of_this_process()) writer->write({RecordKind::start, {0}});
    return CL_SUCCESS;
}

CLPIPE_LAYER_ENTRY clInitLayer(cl_uint entries, const cl_icd_dispatch* next, cl_uint* our_entries,
                               const cl_icd_dispatch** ours) {
    return clInitLayerWithProperties(entries, next, our_entries, ours, nullptr);
}
