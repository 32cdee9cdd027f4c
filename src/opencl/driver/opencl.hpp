#pragma once

// OpenCL 1.2 is the floor, so the bindings must not call anything newer.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/opencl.hpp>
#include <string>

#include "opencl/device.hpp"

namespace clpipe {

/// For the few calls that the bindings lack.
inline void check_call(cl_int status, const char* call) {
    if (status != CL_SUCCESS) throw cl::Error(status, call);
}

/// Negative when the command has failed. It does not throw, so it serves after another error too.
inline cl_int event_status(const cl::Event& event) {
    cl_int status = CL_QUEUED;
    clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status;
}

/// Runs `work`, and turns a failed OpenCL call into a `Failure`.
template <typename Work>
auto calling_driver(const std::string& subject, const Span& span, const Work& work) {
    try {
        return work();
    } catch (const cl::Error& cause) {
        fail(DriverError(cause.what(), cause.err(), span).describe(subject));
    }
}

}  // namespace clpipe
