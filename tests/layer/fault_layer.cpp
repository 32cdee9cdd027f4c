// An OpenCL layer that breaks a driver on request. Name it in OPENCL_LAYERS, and set any of:
//
//   FAULT_CALL=clFlush:3            The third clFlush fails with CL_OUT_OF_HOST_MEMORY.
//   FAULT_EVENT=clEnqueueCopyBuffer:1
//                                   That command is accepted and ends in CL_OUT_OF_RESOURCES. As on a
//                                   GPU after a fault, so does every later one.
//   FAULT_DROP=clEnqueueWriteBuffer:2
//                                   That write reports success, but writes nothing.
//   FAULT_LIMIT=0x1023:1024         That cl_device_info has this value.
//   FAULT_CLOCK=1                   Each command takes a microsecond for each work-item of the last launch.
//   FAULT_LOG=FILE                  Each call adds a line with its name, and "!" if it was hit.

#include <CL/cl_layer.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <type_traits>

namespace {

constexpr cl_int call_error = CL_OUT_OF_HOST_MEMORY;
constexpr cl_int event_error = CL_OUT_OF_RESOURCES;

struct Setting {
    std::string name;
    uint64_t number = 0;
};

Setting read_setting(const char* variable) {
    const char* text = std::getenv(variable);
    const char* colon = text != nullptr ? std::strchr(text, ':') : nullptr;
    return colon != nullptr ? Setting{{text, colon}, std::stoull(colon + 1)} : Setting{};
}

struct State {
    Setting call = read_setting("FAULT_CALL");
    Setting event = read_setting("FAULT_EVENT");
    Setting limit = read_setting("FAULT_LIMIT");
    const char* log = std::getenv("FAULT_LOG");
    cl_icd_dispatch driver{};
    cl_icd_dispatch layer{};
    std::atomic<bool> device_lost = false;
    std::atomic<size_t> last_work_items = 0;
    std::mutex mutex;
    std::set<cl_event> failed_events;
};

/// Never destroyed, because the driver's threads may outlive the program's statics.
State& state() {
    static auto* const instance = new State;
    return *instance;
}

bool has_failed(cl_event event) {
    const std::lock_guard lock(state().mutex);
    return state().failed_events.contains(event);
}

void mark_failed(cl_event event) {
    // Kept for ever, so that no other event gets its address.
    state().driver.clRetainEvent(event);
    const std::lock_guard lock(state().mutex);
    state().failed_events.insert(event);
}

/// True when the call itself is to fail.
bool count_call(const char* name, uint64_t number) {
    const bool fails = state().call.name == name && state().call.number == number;
    const bool loses = state().event.name == name && state().event.number == number;
    if (loses) state().device_lost = true;
    if (state().log != nullptr) {
        std::ofstream(state().log, std::ios::app) << name + std::string(fails || loses ? "!\n" : "\n");
    }
    return fails;
}

/// The last argument of type `Wanted`, or null.
template <typename Wanted, typename... Arguments>
Wanted argument_of_type(Arguments... arguments) {
    Wanted found = nullptr;
    const auto consider = [&](auto argument) {
        if constexpr (std::is_same_v<decltype(argument), Wanted>) found = argument;
    };
    (consider(arguments), ...);
    return found;
}

template <typename Result, typename... Arguments>
Result refuse(cl_int code, Arguments... arguments) {
    if constexpr (std::is_pointer_v<Result>) {
        if (auto* status = argument_of_type<cl_int*>(arguments...)) *status = code;
        return nullptr;
    } else {
        return code;
    }
}

enum class Blocking { never, by_third_argument, always };

template <Blocking blocking, typename... Arguments>
bool blocks(Arguments... arguments) {
    if constexpr (blocking == Blocking::by_third_argument) {
        return std::get<2>(std::tuple(arguments...)) != CL_FALSE;
    } else {
        return blocking == Blocking::always;
    }
}

template <auto entry, Blocking blocking, typename Result, typename... Arguments>
void intercept(const char* entry_name, Result (*function)(Arguments...)) {
    static const char* const name = entry_name;
    static const auto next = function;
    static std::atomic<uint64_t> calls = 0;
    state().layer.*entry = [](Arguments... arguments) -> Result {
        if (count_call(name, ++calls)) return refuse<Result>(call_error, arguments...);
        const bool lost = state().device_lost;
        const Result result = next(arguments...);
        if (!lost) return result;
        if (auto* event = argument_of_type<cl_event*>(arguments...)) mark_failed(*event);
        return blocks<blocking>(arguments...) ? refuse<Result>(event_error, arguments...) : result;
    };
}

cl_int get_device_info(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* used) {
    size_t bytes = 0;
    const cl_int status = state().driver.clGetDeviceInfo(device, what, size, value, &bytes);
    if (used != nullptr) *used = bytes;
    const Setting& limit = state().limit;
    if (value != nullptr && !limit.name.empty() && what == std::stoul(limit.name, nullptr, 0)) {
        std::memcpy(value, &limit.number, std::min(bytes, sizeof limit.number));
    }
    return status;
}

cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void* value, size_t* used) {
    const cl_int status = state().driver.clGetEventInfo(event, what, size, value, used);
    if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr && has_failed(event)) {
        *static_cast<cl_int*>(value) = event_error;
    }
    return status;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
    const cl_int status = state().driver.clWaitForEvents(count, events);
    return std::any_of(events, events + count, has_failed) ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                                                           : status;
}

cl_int set_event_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*),
                          void* data) {
    if (!has_failed(event)) return state().driver.clSetEventCallback(event, when, callback, data);
    callback(event, event_error, data);
    return CL_SUCCESS;
}

void drop_a_write() {
    state().layer.clEnqueueWriteBuffer = [](auto queue, auto buffer, auto blocks, auto offset, auto size,
                                            auto data, auto... events) {
        static std::atomic<uint64_t> calls = 0;
        if (++calls == read_setting("FAULT_DROP").number)
            return state().driver.clEnqueueMarkerWithWaitList(queue, events...);
        return state().driver.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, data, events...);
    };
}

void fake_the_clock() {
    state().layer.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto axes, auto offset, auto global,
                                              auto... rest) {
        state().last_work_items = global[0];
        return state().driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, rest...);
    };
    state().layer.clGetEventProfilingInfo = [](cl_event, cl_profiling_info what, size_t, void* value,
                                               size_t*) {
        *static_cast<cl_ulong*>(value) =
            what == CL_PROFILING_COMMAND_END ? 1000 * state().last_work_items : 0;
        return CL_SUCCESS;
    };
}

#define INTERCEPT(function, blocking) \
    intercept<&cl_icd_dispatch::function, Blocking::blocking>(#function, state().layer.function)

void intercept_setup() {
    INTERCEPT(clGetPlatformIDs, never);
    INTERCEPT(clGetPlatformInfo, never);
    INTERCEPT(clGetDeviceIDs, never);
    INTERCEPT(clGetDeviceInfo, never);
    INTERCEPT(clCreateContext, never);
    INTERCEPT(clGetSupportedImageFormats, never);
    INTERCEPT(clCreateCommandQueue, never);
    INTERCEPT(clCreateCommandQueueWithProperties, never);
    INTERCEPT(clCreateBuffer, never);
    INTERCEPT(clCreateSubBuffer, never);
    INTERCEPT(clCreateImage, never);
    INTERCEPT(clCreateSampler, never);
    INTERCEPT(clCreateProgramWithSource, never);
    INTERCEPT(clCreateProgramWithBinary, never);
    INTERCEPT(clBuildProgram, never);
    INTERCEPT(clGetProgramInfo, never);
    INTERCEPT(clGetProgramBuildInfo, never);
    INTERCEPT(clCreateKernel, never);
    INTERCEPT(clGetKernelInfo, never);
    INTERCEPT(clGetKernelArgInfo, never);
    INTERCEPT(clGetKernelWorkGroupInfo, never);
    INTERCEPT(clSetKernelArg, never);
}

void intercept_commands() {
    INTERCEPT(clEnqueueNDRangeKernel, never);
    INTERCEPT(clEnqueueReadBuffer, by_third_argument);
    INTERCEPT(clEnqueueReadBufferRect, by_third_argument);
    INTERCEPT(clEnqueueReadImage, by_third_argument);
    INTERCEPT(clEnqueueWriteBuffer, by_third_argument);
    INTERCEPT(clEnqueueWriteBufferRect, by_third_argument);
    INTERCEPT(clEnqueueWriteImage, by_third_argument);
    INTERCEPT(clEnqueueMapBuffer, by_third_argument);
    INTERCEPT(clEnqueueMapImage, by_third_argument);
    INTERCEPT(clEnqueueUnmapMemObject, never);
    INTERCEPT(clEnqueueFillBuffer, never);
    INTERCEPT(clEnqueueFillImage, never);
    INTERCEPT(clEnqueueCopyBuffer, never);
    INTERCEPT(clEnqueueCopyBufferRect, never);
    INTERCEPT(clEnqueueCopyImage, never);
    INTERCEPT(clEnqueueCopyBufferToImage, never);
    INTERCEPT(clEnqueueCopyImageToBuffer, never);
    INTERCEPT(clEnqueueMarkerWithWaitList, never);
    INTERCEPT(clEnqueueBarrierWithWaitList, never);
    INTERCEPT(clFlush, never);
    INTERCEPT(clFinish, always);
    INTERCEPT(clWaitForEvents, never);
    INTERCEPT(clGetEventInfo, never);
    INTERCEPT(clGetEventProfilingInfo, never);
    INTERCEPT(clSetEventCallback, never);
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info param_name, size_t /*size*/, void* param_value,
                      size_t* param_value_size_ret) {
    if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (param_value != nullptr) *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
    *num_entries_ret = std::min<cl_uint>(num_entries, sizeof(cl_icd_dispatch) / sizeof(void*));
    std::memcpy(&state().driver, target_dispatch, *num_entries_ret * sizeof(void*));
    cl_icd_dispatch& layer = state().layer;
    layer = state().driver;
    layer.clGetDeviceInfo = get_device_info;
    layer.clGetEventInfo = get_event_info;
    layer.clWaitForEvents = wait_for_events;
    layer.clSetEventCallback = set_event_callback;
    if (std::getenv("FAULT_CLOCK") != nullptr) fake_the_clock();
    if (std::getenv("FAULT_DROP") != nullptr) drop_a_write();
    intercept_setup();
    intercept_commands();
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
