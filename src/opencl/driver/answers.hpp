#pragma once

#include <CL/cl.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/profile.hpp"

// Turns a driver's raw answers into clpipe's types, whether they come from a live driver or from a capture.

namespace clpipe {

/// Gives the bytes for a `cl_device_info` or a `cl_platform_info`; nothing if the driver does not know it.
using AskDevice = std::function<std::optional<std::string>(uint32_t code)>;
using AskFormats = std::function<std::vector<cl_image_format>(cl_mem_object_type, cl_mem_flags)>;

/// It lacks image formats.
DeviceProfile profile_from_answers(const AskDevice& ask);
std::vector<SupportedFormats> formats_from_answers(const DeviceProfile& device, const AskFormats& ask);

cl_mem_object_type image_object_type(ImageKind kind);
/// These two give nothing for a vendor's own.
std::optional<ImageKind> image_kind_of(cl_mem_object_type type);
std::optional<ImageFormat> image_format_of(const cl_image_format& format);

}  // namespace clpipe
