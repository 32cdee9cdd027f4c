#pragma once

#include <string>

#include "base/diagnostic.hpp"
#include "opencl/driver/opencl.hpp"

namespace clpipe {

/// `what` says what failed, and is followed by "with" and the error's name.
Diagnostic driver_error(const std::string& what, cl_int status, const Span& span);
/// `subject` says what the call was for, such as "step 'blur'".
Diagnostic driver_error(const std::string& subject, const cl::Error& cause, const Span& span);

/// Runs `work`, and turns a failed OpenCL call into a `Failure`.
template <typename Work>
auto calling_driver(const std::string& subject, const Span& span, const Work& work) {
    try {
        return work();
    } catch (const cl::Error& cause) {
        fail(driver_error(subject, cause, span));
    }
}

}  // namespace clpipe
