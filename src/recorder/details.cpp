// What a record needs beyond the bare arguments: what they point to, and facts that only the driver has.

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <vector>

#include "recorder/live_call.hpp"

namespace clpipe::trace {
namespace {

/// A number that was passed for a pointer must get the driver's answer, and no crash in here.
bool may_be_address(uint64_t word) {
    return word >= 1 << 16 && word < uint64_t{1} << 56;
}

/// 0 for an argument that is no pointer to input.
size_t bytes_behind(const LiveCall& call, size_t i) {
    constexpr uint64_t longest_list = 1 << 20;
    switch (signature_of(call.function).arguments[i]) {
        case 'E':
        case 'P':
        case 'M':
        case 'D': return call.arguments[i - 1] <= longest_list ? call.arguments[i - 1] * sizeof(void*) : 0;
        case '3': return 3 * sizeof(size_t);
        case 'n': return call.arguments[2] <= 3 ? call.arguments[2] * sizeof(size_t) : 0;
        case 't': return std::strlen(call.as<const char*>(i));
        case 'f': return sizeof(cl_image_format);
        case 'i': return sizeof(cl_image_desc);
        case 'z': {
            size_t count = 0;
            while (call.as<const cl_ulong*>(i)[count] != 0) count += 2;
            return count * sizeof(cl_ulong);
        }
        default: return 0;
    }
}

/// Null `lengths`, and a length of 0, stand for text that ends in a zero byte.
std::string joined(uint64_t count, const char* const* texts, const size_t* lengths,
                   std::string_view after_each) {
    std::string all;
    for (size_t i = 0; texts != nullptr && i < count && texts[i] != nullptr; ++i) {
        all.append(texts[i], lengths != nullptr && lengths[i] > 0 ? lengths[i] : std::strlen(texts[i]));
        all += after_each;
    }
    return all;
}

void add_hashes(NewRecord& record, size_t count, const char* const* binaries, const size_t* sizes) {
    std::vector<uint64_t> hashes;
    for (size_t i = 0; i < count; ++i) {
        if (binaries[i] != nullptr) hashes.push_back(std::hash<std::string_view>{}({binaries[i], sizes[i]}));
    }
    record.add(binary_hashes, hashes.data(), hashes.size() * sizeof(uint64_t));
}

template <typename Item>
std::span<const Item> items_in(const std::string& answer) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be handles.
    return {reinterpret_cast<const Item*>(answer.data()), answer.size() / sizeof(Item)};
}

void describe_device(const LiveCall& call, cl_context context, cl_device_id device) {
    static std::mutex mutex;
    static auto& described = *new std::set<std::pair<const TraceWriter*, cl_device_id>>;
    const std::lock_guard lock(mutex);
    if (!described.insert({&call.writer, device}).second) return;
    NewRecord record(RecordKind::device, {reinterpret_cast<uint64_t>(device)});
    for (cl_device_info code = CL_DEVICE_TYPE; code <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED; ++code) {
        const std::string value = ask(call.next.clGetDeviceInfo, device, code);
        if (!value.empty()) record.add(code, value);
    }
    auto* const platform = ask_for<cl_platform_id>(call.next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    for (const cl_platform_info code : {CL_PLATFORM_NAME, CL_PLATFORM_VERSION})
        record.add(code, ask(call.next.clGetPlatformInfo, platform, code));
    for (cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D; type <= CL_MEM_OBJECT_IMAGE1D_BUFFER; ++type) {
        for (const cl_mem_flags flags : {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_KERNEL_READ_AND_WRITE}) {
            std::vector<cl_image_format> formats(512);
            cl_uint count = 0;
            call.next.clGetSupportedImageFormats(context, flags, type, formats.size(), formats.data(),
                                                 &count);
            record.add(formats_tag(type, flags), formats.data(),
                       std::min<size_t>(count, formats.size()) * sizeof(cl_image_format));
        }
    }
    call.writer.write(record);
}

std::string kernel_name(const LiveCall& call, cl_kernel kernel) {
    const std::string name = ask(call.next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    return name.substr(0, name.find('\0'));
}

void describe_kernel(const LiveCall& call, cl_kernel kernel) {
    const auto of_group = call.next.clGetKernelWorkGroupInfo;
    NewRecord record(RecordKind::kernel,
                     {reinterpret_cast<uint64_t>(kernel), call.number,
                      ask_for<cl_uint>(call.next.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS),
                      ask_for<size_t>(of_group, kernel, nullptr, CL_KERNEL_WORK_GROUP_SIZE),
                      ask_for<cl_ulong>(of_group, kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE)});
    record.add(0, kernel_name(call, kernel));
    call.writer.write(record);
}

void add_build_log(const LiveCall& call, NewRecord& leave) {
    auto* const program =
        reinterpret_cast<cl_program>(call.function == Api::clLinkProgram ? call.result : call.arguments[0]);
    if (program == nullptr) return;
    const std::string devices = ask(call.next.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    for (cl_device_id device : items_in<cl_device_id>(devices)) {
        const std::string log = ask(call.next.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
        if (log.size() > 1) return leave.add(build_log, log.data(), log.size() - 1);
    }
}

/// The program may go on with a handle that it has asked for, and may load a binary that it has fetched.
void add_answer(const LiveCall& call, NewRecord& leave) {
    if (!signature_of(call.function).is_query || signature_of(call.function).arguments.size() != 5 ||
        call.arguments[3] == 0)
        return;
    if (call.function == Api::clGetProgramInfo && call.arguments[1] == CL_PROGRAM_BINARIES) {
        const std::string sizes =
            ask(call.next.clGetProgramInfo, call.as<cl_program>(0), CL_PROGRAM_BINARY_SIZES);
        const std::span<const size_t> each = items_in<size_t>(sizes);
        add_hashes(leave, each.size(), call.as<const char* const*>(3), each.data());
    } else if (call.arguments[2] == sizeof(void*)) {
        leave.add(answer, call.as<const void*>(3), sizeof(void*));
    }
}

}  // namespace

void add_inputs(const LiveCall& call, NewRecord& enter) {
    const auto add = [&](uint32_t i, size_t bytes) {
        if (bytes > 0 && may_be_address(call.arguments[i])) enter.add(i, call.as<const void*>(i), bytes);
    };
    for (uint32_t i = 0; i < signature_of(call.function).arguments.size(); ++i) {
        if (may_be_address(call.arguments[i])) add(i, bytes_behind(call, i));
    }
    switch (call.function) {
        // A wrong size may reach far past the value, so the rest waits until the driver has accepted it.
        case Api::clSetKernelArg: return add(3, std::min<size_t>(call.arguments[2], sizeof(void*)));
        case Api::clCreateSubBuffer: return add(3, sizeof(cl_buffer_region));
        case Api::clEnqueueFillBuffer:
            return add(2, call.arguments[3] <= sizeof(cl_long16) ? call.arguments[3] : 0);
        case Api::clCreateProgramWithSource:
            return enter.add(
                2, joined(call.arguments[1], call.as<const char* const*>(2), call.as<const size_t*>(3), ""));
        case Api::clCompileProgram:
            enter.add(6, joined(call.arguments[4], call.as<const char* const*>(6), nullptr, "\n"));
            [[fallthrough]];
        case Api::clBuildProgram: {
            std::error_code ignored;
            return enter.add(working_folder, std::filesystem::current_path(ignored).native());
        }
        default: return;
    }
}

void add_outputs(const LiveCall& call, NewRecord& leave) {
    if (call.status == CL_BUILD_PROGRAM_FAILURE || call.status == CL_INVALID_BUILD_OPTIONS ||
        call.status == CL_COMPILE_PROGRAM_FAILURE || call.status == CL_LINK_PROGRAM_FAILURE)
        add_build_log(call, leave);
    if (call.status != CL_SUCCESS) return;
    switch (call.function) {
        case Api::clSetKernelArg: {
            constexpr size_t largest_value = 32 << 10;
            const size_t bytes = call.arguments[2];
            if (bytes > sizeof(void*) && bytes <= largest_value && may_be_address(call.arguments[3]))
                leave.add(answer, call.as<const void*>(3), bytes);
            return;
        }
        case Api::clEnqueueWriteBuffer: {
            // Enough to tell that the memory has been filled again, at a cost that does not grow with it.
            const std::string_view all(call.as<const char*>(5), call.arguments[4]);
            const size_t part = std::min<size_t>(all.size(), 32);
            uint64_t sample = 0;
            for (const size_t start : {size_t{0}, (all.size() - part) / 2, all.size() - part})
                sample = 31 * sample + std::hash<std::string_view>{}(all.substr(start, part));
            return leave.add(answer, &sample, sizeof sample);
        }
        case Api::clCreateContext:
        case Api::clCreateContextFromType: {
            auto* const context = reinterpret_cast<cl_context>(call.result);
            const std::string devices = ask(call.next.clGetContextInfo, context, CL_CONTEXT_DEVICES);
            for (cl_device_id device : items_in<cl_device_id>(devices))
                describe_device(call, context, device);
            return leave.add(answer, devices);
        }
        case Api::clCreateProgramWithBinary:
            return add_hashes(leave, call.arguments[1], call.as<const char* const*>(4),
                              call.as<const size_t*>(3));
        case Api::clCreateKernel:
        case Api::clCloneKernel: return describe_kernel(call, reinterpret_cast<cl_kernel>(call.result));
        case Api::clCreateKernelsInProgram: {
            cl_uint count = 0;
            if (call.arguments[2] != 0)
                call.next.clCreateKernelsInProgram(call.as<cl_program>(0), 0, nullptr, &count);
            for (cl_kernel kernel : std::span(call.as<const cl_kernel*>(2), count))
                describe_kernel(call, kernel);
            return;
        }
        default: return add_answer(call, leave);
    }
}

bool is_chosen(const LiveCall& call, cl_kernel kernel) {
    const std::string_view chosen = call.writer.control.kernels.data();
    return chosen.empty() || chosen.find(" " + kernel_name(call, kernel) + " ") != std::string_view::npos;
}

}  // namespace clpipe::trace
