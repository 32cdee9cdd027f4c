#pragma once

// The OpenCL back end, and the only folder that calls a driver. A `Device` keeps what is slow to make,
// `build_pipeline` compiles a pipeline's programs for it, and a `DeviceSession` holds the queues, memory
// and kernels of one run. The headers in this folder include no OpenCL header; those below it are private.

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "device/profile.hpp"

namespace clpipe {

/// An OpenCL call or command that failed.
class DriverError : public std::exception {
public:
    /// `call` is a literal.
    DriverError(const char* call, int status, Span span = {})
        : call_(call), status_(status), span_(std::move(span)) {}
    const char* what() const noexcept override { return call_; }
    /// `subject` says what the call was for, such as "step 'blur'".
    Diagnostic describe(const std::string& subject) const;

private:
    const char* call_;
    int status_;
    Span span_;
};

/// `what` says what failed, and is followed by "with" and the name of the OpenCL error `status`.
Diagnostic driver_error(const std::string& what, int status, const Span& span);

/// Every device of every platform, with its image formats, in an order that does not depend on the loader's.
std::vector<DeviceProfile> list_devices();

/// A live device. Its context and its built programs are kept for every pipeline that runs on it.
class Device {
public:
    /// `selector` is an index, a type or part of a name; empty picks the first GPU, or else the
    /// first device. Fails with `ExitStatus::no_device`. The context is created in the background, and
    /// shared with any other `Device` on that device. Given a `cl_context`, it picks among the devices of
    /// that. `index` is its place among the devices of a pipeline.
    explicit Device(const std::string& selector, void* context = nullptr, uint32_t index = 0);
    ~Device();

    /// It lacks image formats until `query_image_formats`.
    const DeviceProfile& profile() const;
    uint32_t index() const;
    /// Of a remote device: how many others come before it.
    std::optional<uint32_t> daemon() const;
    /// Its driver has given it up, as when its daemon has died.
    bool is_lost() const;
    /// The `device-lost` error. `what` starts with the device's name, as in "'left' (H100) was lost".
    Diagnostic lost(const std::string& what) const;
    /// Has to wait for the context, which a pipeline without images need not do this early.
    void query_image_formats();
    /// False when its timer has a resolution of 0, so that its times are no measurements.
    bool has_timer() const;
    /// It finds reads of undefined memory itself, as Oclgrind does.
    bool tracks_initialisation() const;
    /// What to hold while it runs a pipeline, if no other thread may run one on such a driver meanwhile; else
    /// null.
    std::mutex* exclusive_use() const;

    /// For this folder's own files.
    struct Handles;
    Handles& handles() const { return *handles_; }

private:
    std::unique_ptr<Handles> handles_;
};

}  // namespace clpipe
