#pragma once

#include <CL/cl_icd.h>

#include <string>

#include "recorder/writer.hpp"

namespace clpipe::trace {

/// One call on its way through the layer. All arguments of OpenCL's functions are numbers or pointers, so
/// each is held as a word.
struct LiveCall {
    /// The driver, or the next layer.
    const cl_icd_dispatch& next;
    TraceWriter& writer;
    Api function;
    std::array<uint64_t, most_api_arguments> arguments;

    uint64_t number = 0;
    cl_int status = CL_SUCCESS;
    uint64_t result = 0;
    /// Where the driver puts the event of a transfer for which the program wants none.
    cl_event own_event = nullptr;

    template <typename Pointer>
    Pointer as(size_t argument) const {
        return reinterpret_cast<Pointer>(arguments[argument]);
    }
    /// The index of the first argument with that letter, or `npos`.
    size_t index_of(char letter) const { return signature_of(function).arguments.find(letter); }
    /// 0 if it has no such argument.
    uint64_t argument_with(char letter) const {
        return index_of(letter) != std::string_view::npos ? arguments[index_of(letter)] : 0;
    }
};

/// All that one of the `clGet...Info` functions says; empty if it fails.
template <typename Query, typename... Subject>
std::string ask(Query query, Subject... subject) {
    size_t bytes = 0;
    if (query(subject..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
    std::string answer(bytes, '\0');
    return query(subject..., bytes, answer.data(), nullptr) == CL_SUCCESS ? answer : std::string();
}

/// 0 if it fails.
template <typename Number, typename Query, typename... Subject>
Number ask_for(Query query, Subject... subject) {
    Number number{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is asked for as any number is.
    query(subject..., sizeof number, &number, nullptr);
    return number;
}

// details.cpp

/// Adds what the arguments point to.
void add_inputs(const LiveCall& call, NewRecord& enter);
/// Adds what the call has answered, and describes the devices and kernels that it has brought up.
void add_outputs(const LiveCall& call, NewRecord& leave);
/// Whether a launch of `kernel` is one of those that the user has asked for.
bool is_chosen(const LiveCall& call, cl_kernel kernel);

// contents.cpp, only with `TraceControl::with_data`

void save_contents_before(LiveCall& call);
/// `ends_capture` is true for the last launch that is recorded.
void save_contents_after(LiveCall& call, bool ends_capture);

}  // namespace clpipe::trace
