#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/request.hpp"

// Which live devices or profiles a request asks for.

namespace clpipe {

/// The NAME of "NAME=CHOICE"; nothing for a plain choice.
std::optional<std::string> name_in_choice(const std::string& choice);

/// Fails with `unknown-device` if the request chooses for a name that none of `documents` has.
void require_declared_devices(const Request& request, const std::vector<const Document*>& documents);

/// `selector`, or CLPIPE_DEVICE when that is empty.
std::string live_selector(const std::string& selector);

/// For one of a file's `devices`.
std::string live_selector(const Request& request, const DeviceDecl& declared);

/// What messages call one of several devices.
NamedDevice named_device(const std::string& name, DeviceProfile profile);

/// The profiles that the request names, with `all` expanded. It makes no OpenCL call.
std::vector<DeviceProfile> requested_profiles(const Request& request);

/// What stands in for the devices of a pipeline in one offline check.
struct ProfileSet {
    /// For a file with no `devices`, and for the names that have no profile of their own.
    std::optional<DeviceProfile> rest;
    std::map<std::string, DeviceProfile> named;

    /// That of `rest` if it is alone, or else "left=A, right=B".
    std::string name() const;
    /// `declared` is null for a file with no `devices`. Fails if there is none.
    const DeviceProfile& profile_for(const DeviceDecl* declared) const;
};

/// Like `requested_profiles`, but it takes "NAME=PROFILE" too, and gives every combination.
std::vector<ProfileSet> requested_profile_sets(const Request& request);

}  // namespace clpipe
