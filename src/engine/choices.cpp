#include "engine/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "device/profile_file.hpp"

namespace clpipe {
namespace {

/// A profile's file may have a `=` in its name.
std::optional<std::string> name_in_profile(const std::string& profile) {
    std::error_code absent;
    return std::filesystem::exists(profile, absent) ? std::nullopt : name_in_choice(profile);
}

/// Empty when the command line says nothing of that name.
std::string chosen_for(const Request& request, const std::string& name) {
    std::string chosen = request.device;
    for (const std::string& each : request.named_devices) {
        if (name_in_choice(each) == name) chosen = each.substr(name.size() + 1);
    }
    return chosen;
}

}  // namespace

std::optional<std::string> name_in_choice(const std::string& choice) {
    const auto end = std::ranges::find_if(
        choice, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
    if (end == choice.begin() || end == choice.end() || *end != '=') return std::nullopt;
    return std::string(choice.begin(), end);
}

void require_declared_devices(const Request& request, const std::vector<const Document*>& documents) {
    std::vector<std::string> declared;
    for (const Document* document : documents) {
        for (const DeviceDecl& each : document->devices) declared.push_back(each.name.text);
    }
    const auto require = [&](const char* option, const std::optional<std::string>& name) {
        if (!name || std::ranges::count(declared, *name) > 0) return;
        Diagnostic unknown =
            error("unknown-device", {}, fmt::format("{}: `devices` has no name '{}'", option, *name));
        fail(declared.empty()
                 ? unknown.help(fmt::format("leave out '{}=', or declare it under `devices`", *name))
                 : unknown.suggest(*name, declared));
    };
    for (const std::string& each : request.named_devices) require("--device", name_in_choice(each));
    for (const std::string& each : request.profiles) require("--profile", name_in_profile(each));
}

std::string live_selector(const std::string& selector) {
    const char* preset = std::getenv("CLPIPE_DEVICE");
    return selector.empty() && preset != nullptr ? preset : selector;
}

std::string live_selector(const Request& request, const DeviceDecl& declared) {
    const std::string chosen = chosen_for(request, declared.name.text);
    return chosen.empty() ? declared.choice.text : chosen;
}

NamedDevice named_device(const std::string& name, DeviceProfile profile) {
    profile.name = fmt::format("'{}' ({})", name, profile.name);
    return {name, std::move(profile)};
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

std::string ProfileSet::name() const {
    std::vector<std::string> words;
    words.reserve(named.size() + 1);
    for (const auto& [device, profile] : named) words.push_back(device + "=" + profile.name);
    if (rest) words.push_back(rest->name);
    return fmt::format("{}", fmt::join(words, ", "));
}

const DeviceProfile& ProfileSet::profile_for(const DeviceDecl* declared) const {
    const auto own = declared != nullptr ? named.find(declared->name.text) : named.end();
    if (own != named.end()) return own->second;
    if (rest) return *rest;
    if (declared == nullptr) {
        fail(error("bad-option", {}, "a pipeline with no `devices` needs a profile with no name in front")
                 .help("add --profile PROFILE"));
    }
    fail(error("bad-option", declared->name.span, fmt::format("'{}' has no profile", declared->name.text))
             .help(fmt::format("add --profile {}=PROFILE, or --profile PROFILE for all the others",
                               declared->name.text)));
}

std::vector<ProfileSet> requested_profile_sets(const Request& request) {
    // By name; the empty one is for the rest.
    std::map<std::string, Request> asked;
    for (const std::string& each : request.profiles) {
        const std::string name = name_in_profile(each).value_or("");
        asked[name].device = chosen_for(request, name);
        asked[name].profiles.push_back(each.substr(name.empty() ? 0 : name.size() + 1));
    }
    constexpr size_t most_sets = 1000;
    std::vector<ProfileSet> sets(asked.empty() ? 0 : 1);
    for (const auto& [name, part] : asked) {
        const std::vector<DeviceProfile> profiles = requested_profiles(part);
        if (sets.size() * profiles.size() > most_sets) {
            fail(error("bad-option", {}, fmt::format("--profile gives more than {} combinations", most_sets))
                     .help("give most names a single profile"));
        }
        for (ProfileSet& set : std::exchange(sets, {})) {
            for (const DeviceProfile& profile : profiles) {
                name.empty() ? void(set.rest = profile) : void(set.named[name] = profile);
                sets.push_back(set);
            }
        }
    }
    return sets;
}

}  // namespace clpipe
