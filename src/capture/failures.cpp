#include "capture/failures.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/catalog.hpp"
#include "base/text.hpp"
#include "capture/places.hpp"

namespace clpipe::capture {
namespace {

bool is_among(int32_t status, std::initializer_list<int32_t> codes) {
    return std::ranges::count(codes, status) > 0;
}

bool is_build(Api function) {
    return function == Api::clBuildProgram || function == Api::clCompileProgram ||
           function == Api::clLinkProgram;
}

bool is_question(const TracedCall& call) {
    if (is_among(call.status(),
                 {CL_DEVICE_NOT_FOUND, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, CL_DEVICE_PARTITION_FAILED}))
        return true;
    if (call.function() == Api::clCreateSubDevices || call.function() == Api::clGetDeviceIDs)
        return call.status() != CL_INVALID_PLATFORM;
    // PyOpenCL looks for each attribute of a program among its kernels.
    if (call.status() == CL_INVALID_KERNEL_NAME && call.enter.text(1).starts_with('_')) return true;
    // The driver does not know that query.
    return call.signature().is_query && call.status() == CL_INVALID_VALUE && call.needed_bytes() == 0;
}

bool asks_too_much(const TracedCall& call) {
    if (is_launch(call.function()))
        return is_among(call.status(),
                        {CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE});
    if (call.function() == Api::clCreateContextFromType) return true;
    if (call.signature().result == 'q' && call.status() == CL_INVALID_VALUE) return true;
    return (is_build(call.function()) || call.is_named("clCreate")) &&
           is_among(call.status(), {CL_DEVICE_NOT_AVAILABLE, CL_MEM_OBJECT_ALLOCATION_FAILURE,
                                    CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, CL_IMAGE_FORMAT_NOT_SUPPORTED,
                                    CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE,
                                    CL_INVALID_QUEUE_PROPERTIES, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                                    CL_INVALID_IMAGE_SIZE, CL_INVALID_BINARY, CL_INVALID_BUILD_OPTIONS,
                                    CL_INVALID_KERNEL_NAME, CL_INVALID_OPERATION, CL_INVALID_BUFFER_SIZE});
}

std::string outcome_of(const TracedCall& call) {
    if (!call.leave) return fmt::format("the program ended inside {}", call.signature().name);
    const std::string number = std::to_string(call.status());
    const CatalogEntry* entry = find_in_catalog(number);
    return fmt::format("{} failed with {}", call.signature().name,
                       entry != nullptr ? entry->heading : number);
}

}  // namespace

Diagnostic FailureLog::without_known_cause(const TracedCall& call) const {
    Diagnostic problem = error("failed-call", span_of(call.site), "");
    if (const CatalogEntry* entry = call.leave ? find_in_catalog(std::to_string(call.status())) : nullptr) {
        problem.note(replace_all(entry->text.substr(0, entry->text.find("\n\n")), '\n', " "))
            .help(fmt::format("`clpipe explain {}` says more", call.status()));
    }
    constexpr int32_t nvidia_illegal_access = -9999;
    const bool may_be_late =
        !call.leave ||
        is_among(call.status(), {CL_OUT_OF_RESOURCES, CL_INVALID_COMMAND_QUEUE,
                                 CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, nvidia_illegal_access});
    if (may_be_late && last_launch_.first != nullptr) {
        add_note(problem,
                 fmt::format("a fault in a kernel shows in a later call; the last one launched is '{}'",
                             last_launch_.first->name),
                 span_of(last_launch_.second));
        problem.help("write a pipeline with -o, and run it with --sanitize or --guard");
    }
    if (!call.leave && (call.is_named("clEnqueueRead") || call.is_named("clEnqueueWrite")))
        add_note(problem,
                 fmt::format("the host's pointer is {:#x}; check that it has room for all that is moved",
                             call[*call.index_of('E') - 2]));
    // Any thread may have crashed, so that alone is no mistake in this call.
    return call.leave ? problem : problem.exits(ExitStatus::broken);
}

bool FailureLog::blame_last(char kind, SiteId consequence) {
    const auto last = last_missing_.find(kind);
    if (last == last_missing_.end()) return false;
    Entry& entry = entries_[last->second];
    if (!std::exchange(entry.had_consequence, true))
        add_note(entry.failure.diagnostic, "the program goes on without it", span_of(consequence));
    return true;
}

bool FailureLog::needs_no_report(const SeenCall& seen) {
    const TracedCall& call = seen.call;
    if (call.status() == CL_DEVICE_NOT_FOUND)
        missing_device_ = Remark{Remark::Kind::note, "before that, " + outcome_of(call), span_of(call.site)};
    if (is_question(call)) return true;
    const auto* program = seen.at<TracedProgram>(0);
    bool follows = program != nullptr && program->build_failed && call.is_named("clCreateKernel") &&
                   blame_last('p', call.site);
    for (const SeenCall::Handle& handle : seen.handles) {
        // A failed command leaves the variable for its event as it was.
        if (handle.value != 0 && (handle.kind != 'e' || handle.object != nullptr)) continue;
        follows = follows || (call.is_named("clRelease") ? last_missing_.contains(handle.kind)
                                                         : blame_last(handle.kind, call.site));
    }
    const auto* kernel = is_launch(call.function()) ? seen.at<TracedKernel>(1) : nullptr;
    follows = follows || (kernel != nullptr && std::ranges::any_of(kernel->arguments, [](const auto& each) {
                              return each && each->is_faulty;
                          }));
    if (!follows || entries_.empty()) return follows;
    // What it should have made is missing for the same reason.
    const char made = call.index_of('o') ? 'e' : call.signature().result;
    if (!call.is_named("clRelease")) last_missing_.try_emplace(made, entries_.size() - 1);
    return true;
}

void FailureLog::add(const SeenCall& seen, std::optional<Diagnostic> cause) {
    const TracedCall& call = seen.call;
    const auto [known, is_new] = by_cause_.try_emplace(
        {call.site, call.status(), cause ? cause->code : Code("failed-call")}, entries_.size());
    if (is_new) {
        FailedCall failure{cause.value_or(without_known_cause(call)), outcome_of(call), call.site,
                           call.status(), cause.has_value()};
        failure.diagnostic.message.insert(0, failure.outcome + (cause ? ": " : ""));
        entries_.push_back({std::move(failure), call.function(), nullptr, asks_too_much(call),
                            call.is_named("clRelease") && call[0] == 0 && call.leave});
    }
    Entry& entry = entries_[known->second];
    ++entry.count;
    entry.was_retried = false;
    entry.subject = is_launch(call.function()) ? seen.at<TracedKernel>(1) : nullptr;
    if (entry.may_be_probe && std::ranges::count(open_probes_, known->second) == 0)
        open_probes_.push_back(known->second);
    const char made = is_build(call.function())                              ? 'p'
                      : call.index_of('o') && call[*call.index_of('o')] != 0 ? 'e'
                                                                             : call.signature().result;
    last_missing_[made] = known->second;
}

void FailureLog::add_success(const SeenCall& seen) {
    if (is_launch(seen.call.function())) last_launch_ = {seen.at<TracedKernel>(1), seen.call.site};
    std::erase_if(open_probes_, [&](size_t index) {
        Entry& entry = entries_[index];
        const Api function = seen.call.function();
        const char made = signature_of(entry.function).result;
        entry.was_retried = made != '#'
                                ? made == seen.call.signature().result
                                : function == entry.function &&
                                      (entry.subject == nullptr || entry.subject == seen.at<TracedKernel>(1));
        if (entry.was_retried && entry.failure.site == seen.call.site) last_missing_.erase(made);
        return entry.was_retried;
    });
}

std::vector<FailedCall> FailureLog::finish(bool ended_well) const {
    std::vector<FailedCall> failures;
    for (const Entry& entry : entries_) {
        const bool is_handled = ended_well && entry.may_be_probe && !entry.had_consequence;
        const bool is_creation = signature_of(entry.function).name.starts_with("clCreate");
        if (is_handled && is_creation && entry.was_retried) continue;
        Diagnostic& diagnostic = failures.emplace_back(entry.failure).diagnostic;
        if (entry.count > 1) add_note(diagnostic, fmt::format("it failed {} times", entry.count));
        if (!entry.is_harmless && !(is_handled && (is_creation || entry.was_retried))) continue;
        diagnostic.severity = Severity::warning;
        if (entry.was_retried) add_note(diagnostic, "the program tried again, and that worked");
    }
    return failures;
}

}  // namespace clpipe::capture
