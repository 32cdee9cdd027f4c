#include "capture/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/words.hpp"
#include "capture/arguments.hpp"
#include "capture/failures.hpp"
#include "capture/operations.hpp"
#include "capture/ordering.hpp"
#include "capture/places.hpp"
#include "frontend/source/directives.hpp"
#include "opencl/driver/answers.hpp"

namespace clpipe::capture {
namespace {

/// The sources of the binaries that any process has fetched, by their hashes.
using BinarySources = std::map<uint64_t, std::vector<SourceUnit>>;

DeviceProfile recorded_profile(const RecordView& record) {
    DeviceProfile profile =
        profile_from_answers([&](uint32_t code) { return std::optional<std::string>(record.blob(code)); });
    profile.image_formats = formats_from_answers(profile, [&](cl_mem_object_type type, cl_mem_flags flags) {
        const auto formats = record.items<cl_image_format>(trace::formats_tag(type, flags));
        return std::vector(formats.begin(), formats.end());
    });
    return profile;
}

/// Follows one process. A call takes effect where it starts, but what it makes gets its handle only where it
/// returns, since until then another thread may still be releasing an object at that address.
class Tracker {
public:
    Tracker(History& history, CapturedSources& sources, BinarySources& binaries, const AllowList& allow,
            Diagnostics& found)
        : history_(history), sources_(sources), binaries_(binaries), allow_(allow), found_(found) {}

    void follow(const ProcessTrace& process, Ending ending) {
        size_t next_call = 0;
        const TracedCall* stuck = nullptr;
        for (const RecordView& moment : process.moments) {
            if (moment.kind() == trace::RecordKind::device) add_device(moment);
            if (moment.kind() == trace::RecordKind::completed) wait_for(find(moment.words()[0]));
            if (moment.kind() == trace::RecordKind::leave) leave(process.calls[moment.words()[0]]);
            if (moment.kind() != trace::RecordKind::enter) continue;
            const TracedCall& call = process.calls[next_call++];
            if (call.leave || ending == Ending::crashed) enter(call);
            if (!call.leave && ending == Ending::killed) stuck = &call;
        }
        if (stuck != nullptr && !held_back_.empty()) {
            found_.report(warning("failed-call", span_of(stuck->site),
                                  fmt::format("the program was ended inside {}, while a command waited for a "
                                              "user event that was not set",
                                              stuck->signature().name))
                              .note("that command is enqueued here", span_of(held_back_.front().site)),
                          allow_);
        }
        if (ending == Ending::succeeded || ending == Ending::failed) ordering_.report_unawaited_reads();
        for (FailedCall& each : failures_.finish(ending <= Ending::succeeded))
            history_.failures.push_back(std::move(each));
        if (failures_.missing_device()) history_.missing_device = failures_.missing_device();
        history_.calls += process.calls.size();
    }

private:
    /// What a call leaves to do when it returns.
    struct Open {
        std::vector<std::pair<uint64_t, HostObject*>> made;
        Ticks awaited;
    };

    /// A command that waits for a user event, with its operations.
    struct HeldBack {
        SiteId site;
        Ticks done;
        Range operations;
    };

    HostObject* find(uint64_t handle) const {
        const auto known = handles_.find(handle);
        if (known == handles_.end()) return nullptr;
        // An extension may have made a new object at the same address.
        return known->second->released && has_unseen_calls_ ? nullptr : known->second;
    }

    SeenCall see(const TracedCall& call) const {
        SeenCall seen{call, {}};
        for (uint32_t i = 0; i < call.signature().arguments.size(); ++i) {
            const char letter = call.signature().arguments[i];
            if (std::string_view("cqmkpes").find(letter) != std::string::npos)
                seen.handles.push_back({i, letter, {}, call[i], find(call[i])});
            if (std::string_view("EPM").find(letter) == std::string::npos) continue;
            size_t item = 0;
            for (const uint64_t handle : call.enter.items<uint64_t>(i))
                seen.handles.push_back(
                    {i, static_cast<char>(letter - 'A' + 'a'), item++, handle, find(handle)});
        }
        return seen;
    }

    template <typename Object>
    Object& make(const SeenCall& seen, char kind, uint64_t handle) {
        auto made = std::make_unique<Object>();
        Object& object = *made;
        object.kind = kind;
        object.made = seen.call.site;
        const auto* first = seen.at<HostObject>(0);
        object.context = kind == 'c' ? &object : first != nullptr ? first->context : nullptr;
        history_.objects.push_back(std::move(made));
        if (handle != 0) open_[&seen.call].made.emplace_back(handle, &object);
        return object;
    }

    void add_device(const RecordView& record) {
        DeviceProfile profile = recorded_profile(record);
        // The free memory of a CPU device differs from process to process, so names tell devices apart.
        const auto same = std::ranges::find(history_.devices, profile.name, &DeviceProfile::name);
        devices_[record.words()[0]] =
            same != history_.devices.end() ? &*same : &history_.devices.emplace_back(std::move(profile));
    }

    void wait_for(const HostObject* object) {
        if (const auto* event = dynamic_cast<const TracedEvent*>(object)) ordering_.host_knows(event->done);
    }

    void leave(const TracedCall& call) {
        if (call.succeeded() && call.signature().result == 'c') {
            auto& context = dynamic_cast<TracedContext&>(*open_.at(&call).made.at(0).second);
            for (const uint64_t device : call.leave.items<uint64_t>(trace::answer)) {
                if (devices_.contains(device)) context.devices.push_back(devices_[device]);
            }
        }
        const auto open = open_.extract(&call);
        if (!open) return;
        for (const auto& [handle, object] : open.mapped().made) handles_[handle] = object;
        ordering_.host_knows(open.mapped().awaited);
    }

    void enter(const TracedCall& call) {
        const SeenCall seen = see(call);
        if (is_launch(call.function()) || call.function() == Api::clSetKernelArg) read_source(seen);
        if (call.function() == Api::clBuildProgram || call.function() == Api::clCompileProgram) build(seen);
        std::optional<Diagnostic> mistake = misuse_in(seen);
        if (!mistake && call.function() == Api::clSetKernelArg) mistake = set_argument(seen);
        if (const auto* kernel = seen.at<TracedKernel>(1); !mistake && kernel != nullptr)
            mistake = unavailable_argument(*kernel, call.site);
        if (call.succeeded()) {
            if (mistake) found_.report(accepted(std::move(*mistake), call), allow_);
            failures_.add_success(seen);
            carry_out(seen);
        } else {
            if (mistake && mistake->severity == Severity::warning) mistake.reset();
            if (mistake || !failures_.needs_no_report(seen))
                failures_.add(seen, mistake ? mistake : cause_of_failure(seen, history_, sources_));
            if (!call.leave || call.signature().result != 'm') add_operations(seen, history_);
            if (call.leave && call.signature().result == 'm') make_memory(seen);
        }
    }

    static Diagnostic accepted(Diagnostic mistake, const TracedCall& call) {
        mistake.message = fmt::format("in {}, {}", call.signature().name, mistake.message);
        add_note(mistake, "this driver gave no error; another may fail, crash or compute something else");
        return mistake;
    }

    void carry_out(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        if (call.is_named("clEnqueue")) return enqueue(seen);
        if (call.is_named("clRetain") || call.is_named("clRelease")) return count_reference(seen);
        for (const RecordView& record : call.new_kernels) make_kernel(seen, record);
        switch (call.signature().result) {
            case 'c': make<TracedContext>(seen, 'c', call.result()); return;
            case 'q': return make_queue(seen);
            case 'm': return make_memory(seen);
            case 'p': return make_program(seen);
            case 's': make<TracedSampler>(seen, 's', call.result()).info = sampler_of(call); return;
            case 'e':
                make<TracedEvent>(seen, 'e', call.result()).done =
                    call.function() == Api::clCreateUserEvent ? ordering_.new_user_event() : Ticks();
                return;
            default: return follow_the_rest(seen);
        }
    }

    void follow_the_rest(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        auto* const kernel = seen.at<TracedKernel>(0);
        switch (call.function()) {
            case Api::clFinish:
                if (auto* queue = seen.at<TracedQueue>(0))
                    open_[&call].awaited = std::exchange(queue->all, {});
                return;
            // The program is told of the event's end, at a time that is not recorded.
            case Api::clSetEventCallback:
                if (auto* event = seen.at<TracedEvent>(0)) event->is_borrowed = true;
                [[fallthrough]];
            case Api::clWaitForEvents:
            case Api::clSetUserEventStatus:
            case Api::clGetEventProfilingInfo:
                for (const SeenCall::Handle& handle : seen.handles) wait_for(handle.object);
                if (call.function() == Api::clSetUserEventStatus) start_held_commands();
                return;
            case Api::clSetKernelArgSVMPointer:
                if (kernel != nullptr && call[1] < kernel->arguments.size())
                    kernel->arguments[call[1]] = {.site = call.site, .is_shared_pointer = true};
                return;
            case Api::clSetKernelExecInfo:
                if (kernel != nullptr) kernel->has_hidden_pointers = true;
                return;
            case Api::clGetExtensionFunctionAddress:
            case Api::clGetExtensionFunctionAddressForPlatform: return note_extension(call);
            default: return note_answer(seen);
        }
    }

    void start_held_commands() {
        std::erase_if(held_back_, [&](const HeldBack& command) {
            if (ordering_.is_held_back(command.done)) return false;
            for (size_t i = command.operations.begin; i < command.operations.end; ++i) {
                history_.operations[i].position = history_.operations.size();
                for (const TracedArgument& argument : history_.operations[i].arguments) {
                    if (argument.memory() != nullptr) argument.memory()->outlives_release = true;
                }
            }
            return true;
        });
    }

    void note_extension(const TracedCall& call) {
        const std::string name = call.enter.text(*call.index_of('t'));
        const bool is_recorded =
            std::ranges::count(trace::api_signatures, name, &trace::ApiSignature::name) > 0;
        if (call.result() == 0 || is_recorded ||
            !reflection::starts_with_any(name, {"clCreate", "clEnqueue", "clImport", "clSet"}))
            return;
        has_unseen_calls_ = true;
        history_.extensions.insert(name);
    }

    void note_answer(const SeenCall& seen) {
        for (const uint64_t value : seen.call.signature().is_query
                                        ? seen.call.leave.items<uint64_t>(trace::answer)
                                        : std::span<const uint64_t>()) {
            if (HostObject* object = find(value)) object->is_borrowed = true;
        }
        const auto* program = seen.at<TracedProgram>(0);
        for (const uint64_t hash : seen.call.leave.items<uint64_t>(trace::binary_hashes)) {
            if (program != nullptr && !program->units.empty()) binaries_[hash] = program->units;
        }
    }

    void count_reference(const SeenCall& seen) {
        auto* const object = seen.at<HostObject>(0);
        if (object == nullptr) return;
        object->references =
            std::max<int64_t>(object->references + (seen.call.is_named("clRetain") ? 1 : -1), 0);
        if (object->references > 0) object->released.reset();
        if (object->references > 0 || object->released) return;
        object->released = seen.call.site;
        auto* const memory = dynamic_cast<TracedMemory*>(object);
        if (memory == nullptr || memory->released_after) return;
        memory->released_after = history_.operations.size();
        if (memory->whole.storage() == memory) held_bytes_ -= memory->whole.bytes();
    }

    void make_queue(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        auto& queue = make<TracedQueue>(seen, 'q', call.result());
        queue.device = devices_.contains(call[1]) ? devices_[call[1]] : seen.device();
        queue.properties = call.function() == Api::clCreateCommandQueue
                               ? call[2]
                               : property_in(call.enter.items<uint64_t>(2), CL_QUEUE_PROPERTIES, 0);
    }

    void make_memory(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        auto& memory = make<TracedMemory>(seen, 'm', call.result());
        const auto description = call.enter.items<cl_image_desc>(call.index_of('i').value_or(trace::answer));
        auto* const under =
            description.empty()
                ? seen.at<TracedMemory>(0)
                : dynamic_cast<TracedMemory*>(find(reinterpret_cast<uint64_t>(description[0].buffer)));
        if (under != nullptr) under->outlives_release = true;
        describe_memory(seen, under, memory);
        add_creation(seen, memory, history_);
        if (call.succeeded() && memory.whole.storage() == &memory)
            history_.peak_bytes = std::max(history_.peak_bytes, held_bytes_ += memory.whole.bytes());
    }

    void make_program(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        auto& program = make<TracedProgram>(seen, 'p', call.result());
        program.obstacle = call.function() == Api::clCreateProgramWithIL ? "it is built from SPIR-V"
                                                                         : "it is built into the device";
        program.is_built = call.function() == Api::clLinkProgram ||
                           call.function() == Api::clCreateProgramWithBuiltInKernels;
        if (call.function() == Api::clCreateProgramWithSource) program.units = {{call.enter.text(2)}};
        if (call.function() == Api::clCreateProgramWithBinary) {
            const auto hashes = call.leave.items<uint64_t>(trace::binary_hashes);
            if (!hashes.empty() && binaries_.contains(hashes[0])) program.units = binaries_[hashes[0]];
            program.obstacle = "it is loaded from a binary";
            program.is_binary = true;
        }
        for (const SeenCall::Handle& handle : seen.handles) {
            if (handle.kind != 'p') continue;
            const auto* part = dynamic_cast<const TracedProgram*>(handle.object);
            if (part != nullptr)
                program.units.insert(program.units.end(), part->units.begin(), part->units.end());
            if (part != nullptr && !part->units.empty()) continue;
            program.units.clear();
            program.obstacle = "it is linked with a binary";
            program.is_binary = true;
            return;
        }
    }

    void build(const SeenCall& seen) {
        auto* const program = seen.at<TracedProgram>(0);
        if (program == nullptr) return;
        sources_of_.erase(program);
        program->build_failed = !seen.call.succeeded();
        program->is_built = seen.call.succeeded() && seen.call.function() == Api::clBuildProgram;
        if (program->units.size() != 1 || program->is_binary) return;
        SourceUnit& unit = program->units[0];
        unit.options = seen.call.enter.text(3);
        unit.folder = seen.call.enter.text(trace::working_folder);
        const std::string listed = seen.call.enter.text(6);
        const std::vector<std::string_view> names = split(listed, '\n');
        for (const SeenCall::Handle& handle : seen.handles) {
            const auto* header = dynamic_cast<const TracedProgram*>(handle.object);
            if (handle.item && *handle.item < names.size() && header != nullptr && !header->units.empty())
                unit.headers.emplace(names[*handle.item], header->units[0].text);
        }
    }

    void make_kernel(const SeenCall& seen, const RecordView& record) {
        const std::span<const uint64_t> facts = record.words();
        auto& kernel = make<TracedKernel>(seen, 'k', facts[0]);
        kernel.name = record.text(0);
        kernel.built = {.max_group_size = facts[3],
                        .static_local_bytes = facts[4],
                        .argument_count = static_cast<uint32_t>(facts[2])};
        kernel.arguments.resize(facts[2]);
        kernel.program = seen.at<TracedProgram>(0);
        if (const auto* original = seen.at<TracedKernel>(0)) {
            kernel.program = original->program;
            kernel.arguments = original->arguments;
            kernel.built = original->built;
        }
    }

    /// Only for the kernels that are used, which in a library are few.
    void read_source(const SeenCall& seen) {
        auto* const kernel = seen.at<TracedKernel>(*seen.call.index_of('k'));
        if (kernel == nullptr || kernel->info != nullptr || !kernel->obstacle.empty()) return;
        kernel->obstacle =
            kernel->program != nullptr ? kernel->program->obstacle : "its program was not recorded";
        if (kernel->program == nullptr || kernel->program->units.empty() || seen.device() == nullptr) return;
        const CapturedSource*& source = sources_of_[kernel->program];
        if (source == nullptr) source = &sources_.read(kernel->program->units, *seen.device(), kernel->name);
        kernel->source = source;
        kernel->info = kernel->source->kernel(kernel->name);
        if (kernel->info != nullptr && kernel->info->parameters.size() != kernel->arguments.size())
            kernel->info = nullptr;
        kernel->obstacle = kernel->info != nullptr ? ""
                           : kernel->source->info
                               ? "its parameters depend on a macro that only the driver knows"
                               : kernel->source->obstacle;
    }

    std::optional<Diagnostic> set_argument(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        auto* const kernel = seen.at<TracedKernel>(0);
        if (kernel == nullptr || call[1] >= kernel->arguments.size()) return std::nullopt;
        TracedArgument argument{.site = call.site,
                                .bytes = call[2],
                                .may_be_unseen = has_unseen_calls_ && call.succeeded(),
                                .is_faulty = !call.succeeded()};
        argument.value = call.leave.blob(trace::answer).value_or(call.enter.blob(3).value_or(""));
        if (const auto handle = call.enter.items<uint64_t>(3); !handle.empty())
            argument.object = find(handle[0]);
        std::optional<Diagnostic> mistake = misfitting_argument(*kernel, call[1], argument);
        if (kernel->info != nullptr && kernel->info->parameters[call[1]].kind == Parameter::Kind::value)
            argument.object = nullptr;
        const bool takes_memory =
            kernel->info != nullptr && kernel->info->parameters[call[1]].kind != Parameter::Kind::value;
        if (takes_memory && !argument.value.empty() && argument.is_null() &&
            failures_.blame_last('m', call.site)) {
            argument.is_faulty = true;
            mistake.reset();
        }
        argument.is_faulty = argument.is_faulty || (mistake && mistake->severity == Severity::error);
        kernel->arguments[call[1]] = argument;
        return mistake;
    }

    void enqueue(const SeenCall& seen) {
        const TracedCall& call = seen.call;
        const size_t first = history_.operations.size();
        const Operation* operation = add_operations(seen, history_);
        if (operation != nullptr && operation->kind == Operation::Kind::launch &&
            checked_launches_.insert({call.site, operation->kernel->info}).second) {
            if (const auto doubt = misfitting_struct(*operation)) found_.report(*doubt, allow_);
        }
        auto* const queue = seen.at<TracedQueue>(0);
        if (queue == nullptr) return;
        Ticks done = ordering_.enqueue(seen, *queue, operation);
        if (ordering_.is_held_back(done))
            held_back_.push_back({call.site, done, {first, history_.operations.size()}});
        if (call.index_of('b') && call[*call.index_of('b')] != 0) open_[&call].awaited = done;
        if (call.event() == 0) return;
        auto& event = make<TracedEvent>(seen, 'e', call.event());
        event.done = std::move(done);
        event.queue = queue;
    }

    History& history_;
    CapturedSources& sources_;
    BinarySources& binaries_;
    const AllowList& allow_;
    Diagnostics& found_;

    std::unordered_map<uint64_t, HostObject*> handles_;
    std::map<uint64_t, const DeviceProfile*> devices_;
    std::map<const TracedCall*, Open> open_;
    /// A library may make a new kernel object for each launch.
    std::map<const TracedProgram*, const CapturedSource*> sources_of_;
    Ordering ordering_{found_, allow_};
    std::vector<HeldBack> held_back_;
    FailureLog failures_;
    std::set<std::pair<SiteId, const KernelInfo*>> checked_launches_;
    bool has_unseen_calls_ = false;
    uint64_t held_bytes_ = 0;
};

}  // namespace

History follow_calls(const WholeTrace& whole, Ending ending, CapturedSources& sources, const AllowList& allow,
                     Diagnostics& found) {
    History history;
    BinarySources binaries;
    for (const ProcessTrace& process : whole.processes)
        Tracker(history, sources, binaries, allow, found).follow(process, ending);
    for (size_t i = 0; i < history.operations.size(); ++i)
        history.operations[i].position = std::max(history.operations[i].position, i);
    std::ranges::stable_sort(history.operations, {}, &Operation::position);
    return history;
}

}  // namespace clpipe::capture
