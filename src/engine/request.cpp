#include "engine/request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/profile_file.hpp"

namespace clpipe {
namespace {

const Case& find_case(const Document& document, const std::string& name) {
    std::vector<std::string> names;
    for (const Case& each : document.cases) {
        if (each.name.text == name) return each;
        names.push_back(each.name.text);
    }
    Diagnostic unknown =
        error("unknown-case", {}, fmt::format("'{}' has no case named '{}'", document.path.string(), name));
    if (names.empty()) fail(unknown.help("it has no `cases`; give parameters with --set NAME=VALUE"));
    fail(unknown.suggest(name, names).help("`clpipe test --list FILE` lists the cases"));
}

}  // namespace

ResolveOptions resolve_options(const Request& request, const Document& document) {
    const Case* chosen = request.case_name.empty() ? nullptr : &find_case(document, request.case_name);
    return {chosen, request.assignments, request.allow};
}

std::vector<DeviceProfile> requested_profiles(const Request& request) {
    std::vector<DeviceProfile> profiles;
    for (const std::string& name : request.profiles) {
        for (DeviceProfile& profile : load_profiles(name, request.device)) {
            const bool repeated =
                std::any_of(profiles.begin(), profiles.end(), [&](const DeviceProfile& each) {
                    return each.name == profile.name && each.properties == profile.properties;
                });
            if (!repeated) profiles.push_back(std::move(profile));
        }
    }
    return profiles;
}

}  // namespace clpipe
