#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/profile.hpp"

namespace clpipe {

/// Every device of every platform, with its image formats, in an order that does not depend on the loader's.
std::vector<DeviceProfile> list_devices();

/// A live device. Its context and its built programs are kept for every pipeline that runs on it.
class Device {
public:
    /// `selector` is an index, a type or part of a name; empty picks the first GPU, or else the
    /// first device. Fails with `ExitStatus::no_device`. The context is created in the background.
    explicit Device(const std::string& selector);
    ~Device();

    /// It lacks image formats until `query_image_formats`.
    const DeviceProfile& profile() const;
    /// Has to wait for the context, which a pipeline without images need not do this early.
    void query_image_formats();

    /// For the runtime's own files, which keeps CLHPP out of this header.
    struct Handles;
    Handles& handles() const { return *handles_; }

private:
    std::unique_ptr<Handles> handles_;
};

}  // namespace clpipe
