#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opencl/build.hpp"
#include "pipeline/resolve.hpp"

namespace clpipe {

/// What the options that several commands share ask for.
struct Request {
    /// `--case`; empty for the defaults.
    std::string case_name;
    /// `--set`
    std::vector<std::string> assignments;
    std::vector<std::string> allow;
    /// `--device`; empty for CLPIPE_DEVICE, or else the default device.
    std::string device;
    /// `--profile`; empty for a live device.
    std::vector<std::string> profiles;
    BuildOptions build;
    /// `--timeout`, which wins over the file's.
    std::optional<double> timeout;
};

/// Fails with `unknown-case`.
ResolveOptions resolve_options(const Request& request, const Document& document);

/// The profiles that `--profile` names, with `all` expanded. It makes no OpenCL call.
std::vector<DeviceProfile> requested_profiles(const Request& request);

}  // namespace clpipe
