#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "device/profile.hpp"

namespace clpipe {

/// The profiles that are compiled in, sorted by name.
std::vector<DeviceProfile> builtin_profiles();

/// What one `--profile` names: a built-in profile, `all` of them, or a file of JSON or of
/// clinfo's output. Of a file's devices, `selector` picks one as `select_device` does.
std::vector<DeviceProfile> load_profiles(const std::string& name_or_file, const std::string& selector);

/// The devices in the text of a profile file; never empty.
std::vector<DeviceProfile> parse_profiles(const std::string& file_name, std::string text);
/// The part of `parse_profiles` that reads clinfo's output.
std::vector<DeviceProfile> parse_clinfo(const SourcePtr& file);

/// A versioned JSON document that `parse_profiles` reads back, ending in a newline.
std::string export_profiles(std::span<const DeviceProfile> devices);

}  // namespace clpipe
