#pragma once

#include "check/inspection.hpp"

namespace clpipe {

/// Checks that OpenCL has the image's order and type as a pair, and that the device lists it.
void check_image_format(Inspection& inspection, const Resource& image);

/// Checks that a format which the device has can be used as `parameter` is qualified.
void check_image_format(Inspection& inspection, const Resource& image, const Parameter& parameter,
                        const Span& bound_at);

}  // namespace clpipe
