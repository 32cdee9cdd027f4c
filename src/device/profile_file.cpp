#include "device/profile_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/diagnostic.hpp"
#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

constexpr unsigned profile_version = 1;
constexpr int max_profile_depth = 16;
constexpr std::array all_accesses{Access::read_only, Access::write_only, Access::read_write};

class ProfileReader {
public:
    explicit ProfileReader(SourcePtr file) : file_(std::move(file)) {}

    std::vector<DeviceProfile> read() const {
        const Json document = parse();
        check_version(document);
        const Json devices = document.value("devices", Json());
        require(devices.is_array() && !devices.empty(), "devices", "a list of at least one device");
        std::vector<DeviceProfile> profiles;
        for (const Json& each : devices) profiles.push_back(device(each));
        return profiles;
    }

private:
    /// The library keeps no places, so this points at the first use of `key`.
    Diagnostic problem(const std::string& key, const std::string& message) const {
        const size_t at = file_->text().find('"' + key + '"');
        if (at == std::string::npos) return error("invalid-profile", {file_, 0, 1}, message);
        return error("invalid-profile",
                     {file_, static_cast<uint32_t>(at), static_cast<uint32_t>(key.size() + 2)}, message);
    }

    void require(bool holds, const std::string& key, std::string_view what) const {
        if (!holds) fail(problem(key, fmt::format("'{}' must be {}", key, what)));
    }

    Json parse() const {
        const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
            if (depth > max_profile_depth)
                fail(problem("", fmt::format("a profile nests at most {} levels deep", max_profile_depth)));
            return true;
        };
        try {
            return Json::parse(file_->text(), limit_depth);
        } catch (const Json::parse_error& cause) {
            const auto at = static_cast<uint32_t>(std::min(cause.byte, file_->text().size()) - 1);
            fail(error("invalid-profile", {file_, at, 1}, "this is not valid JSON").note(cause.what()));
        } catch (const Json::exception& cause) {
            fail(problem("", "this is not valid JSON").note(cause.what()));
        }
    }

    void check_version(const Json& document) const {
        if (!document.contains("clpipe_profile")) {
            fail(problem("", "this JSON has no 'clpipe_profile' version, so it is not a device profile")
                     .help("export a device with `clpipe devices`, or use the output of clinfo"));
        }
        const Json& version = document["clpipe_profile"];
        if (version != profile_version) {
            fail(problem("clpipe_profile",
                         fmt::format("this is a profile of version {}, but this clpipe reads version {}",
                                     version.dump(), profile_version))
                     .help("upgrade clpipe, or use the output of clinfo"));
        }
    }

    DeviceProfile device(const Json& entry) const {
        require(entry.is_object(), "devices", "a list of objects");
        DeviceProfile profile;
        profile.name = Path(file_->name()).stem().string();
        for (const auto& [key, value] : entry.items()) {
            if (key == "name") {
                profile.name = text(key, value);
            } else if (key == "source") {
                profile.source = text(key, value);
            } else if (key == "absent_extensions") {
                profile.absent_extensions = texts(key, value);
            } else if (key == "image_formats") {
                profile.image_formats = image_formats(value);
            } else if (key == "properties") {
                require(value.is_object(), key, "an object");
                for (const auto& [name, each] : value.items())
                    profile.properties[name] = property(name, each);
            } else {
                fail(problem(key, fmt::format("a device has no key '{}'", key))
                         .suggest(key,
                                  {"name", "source", "properties", "absent_extensions", "image_formats"}));
            }
        }
        return profile;
    }

    std::string text(const std::string& key, const Json& value) const {
        require(value.is_string(), key, "a string");
        return value.get<std::string>();
    }

    std::vector<std::string> texts(const std::string& key, const Json& value) const {
        require(value.is_array() && std::ranges::all_of(value, &Json::is_string), key, "a list of strings");
        return value.get<std::vector<std::string>>();
    }

    Property property(const std::string& name, const Json& value) const {
        using Kind = PropertyQuery::Kind;
        switch (query(name).kind) {
            case Kind::flag: require(value.is_boolean(), name, "true or false"); return value.get<bool>();
            case Kind::sizes:
                require(value.is_array() && std::ranges::all_of(value, &Json::is_number_unsigned), name,
                        "a list of whole numbers");
                return value.get<std::vector<uint64_t>>();
            case Kind::uint32:
            case Kind::uint64:
            case Kind::size:
                require(value.is_number_unsigned(), name, "a whole number, 0 or more");
                return value.get<uint64_t>();
            default: return text(name, value);
        }
    }

    const PropertyQuery& query(const std::string& name) const {
        if (const PropertyQuery* found = find_property(name)) return *found;
        std::vector<std::string> names;
        for (const PropertyQuery& each : property_queries()) names.emplace_back(each.name);
        fail(problem(name, fmt::format("a device has no property '{}'", name)).suggest(name, names));
    }

    template <typename Enum, size_t count>
    Enum named(const std::string& key, const std::array<Enum, count>& choices) const {
        std::vector<std::string> names;
        for (const Enum choice : choices) {
            if (name_of(choice) == key) return choice;
            names.emplace_back(name_of(choice));
        }
        fail(problem(key, fmt::format("'image_formats' has no key '{}' here", key)).suggest(key, names));
    }

    std::vector<SupportedFormats> image_formats(const Json& by_kind) const {
        require(by_kind.is_object(), "image_formats", "an object");
        std::vector<SupportedFormats> lists;
        for (const auto& [kind, by_access] : by_kind.items()) {
            require(by_access.is_object(), kind, "an object");
            for (const auto& [access, names] : by_access.items()) {
                lists.push_back({named(kind, all_image_kinds), named(access, all_accesses), {}});
                for (const std::string& name : texts(access, names))
                    lists.back().formats.push_back(format(name));
            }
        }
        return lists;
    }

    ImageFormat format(const std::string& name) const {
        const auto words = split(name, ' ');
        ImageFormat found;
        if (words.size() == 2) found = {find_channel_order(words[0]), find_channel_type(words[1])};
        require(found.order != nullptr && found.type != nullptr, name,
                "a channel order and a channel type, such as 'rgba float'");
        return found;
    }

    SourcePtr file_;
};

Json device_json(const DeviceProfile& device) {
    Json entry{{"name", device.name}};
    if (!device.source.empty()) entry["source"] = device.source;
    Json& properties = entry["properties"] = Json::object();
    for (const auto& [name, value] : device.properties) {
        properties[name] = std::visit([](const auto& each) { return Json(each); }, value);
    }
    if (device.absent_extensions) entry["absent_extensions"] = *device.absent_extensions;
    for (const SupportedFormats& list : device.image_formats) {
        Json& names =
            entry["image_formats"][std::string(name_of(list.kind))][std::string(name_of(list.access))] =
                Json::array();
        for (const ImageFormat& format : list.formats) names.push_back(to_string(format));
    }
    return entry;
}

constexpr uint64_t max_profile_bytes = uint64_t{16} << 20;

/// By the name that `--profile` takes.
std::map<std::string, EmbeddedFile> builtin_files() {
    std::map<std::string, EmbeddedFile> files;
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.path.starts_with("profiles/")) files.emplace(Path(file.path).stem().string(), file);
    }
    return files;
}

DeviceProfile parse_builtin(const EmbeddedFile& file) {
    return parse_profiles(std::string(file.path), std::string(file.text)).front();
}

[[noreturn]] void fail_unknown_profile(const std::string& name) {
    std::vector<std::string> names;
    for (const auto& [builtin, file] : builtin_files()) names.push_back(builtin);
    names.emplace_back("all");
    std::vector<std::string> holding = names;
    std::erase_if(holding,
                  [&](const auto& each) { return each.find(lower_case(name)) == std::string::npos; });
    fail(error("unknown-profile", {}, fmt::format("'{}' is neither a built-in profile nor a file", name))
             .suggest(name, holding.empty() ? names : holding));
}

}  // namespace

std::string export_profiles(std::span<const DeviceProfile> devices) {
    Json document{{"clpipe_profile", profile_version}, {"devices", Json::array()}};
    for (const DeviceProfile& device : devices) document["devices"].push_back(device_json(device));
    return json_text(document);
}

std::vector<DeviceProfile> builtin_profiles() {
    std::vector<DeviceProfile> profiles;
    for (const auto& [name, file] : builtin_files()) profiles.push_back(parse_builtin(file));
    return profiles;
}

std::vector<DeviceProfile> load_profiles(const std::string& name_or_file, const std::string& selector) {
    if (name_or_file == "all") return builtin_profiles();
    if (const auto builtin = builtin_files().extract(lower_case(name_or_file)))
        return {parse_builtin(builtin.mapped())};
    std::error_code ignored;
    if (name_or_file.find('/') == std::string::npos && !std::filesystem::exists(name_or_file, ignored)) {
        fail_unknown_profile(name_or_file);
    }
    const auto devices = parse_profiles(name_or_file, read_file(name_or_file, {}, max_profile_bytes));
    return {devices[select_device(devices, selector)]};
}

std::vector<DeviceProfile> parse_profiles(const std::string& file_name, std::string text) {
    // PowerShell's `>` writes UTF-16. Profiles are ASCII, so that only adds zero bytes and a mark.
    std::erase(text, '\0');
    text.erase(0, text.find_first_not_of("\xEF\xBB\xBF\xFE\xFF"));
    const bool is_json = trimmed(text).starts_with('{');
    const auto file = std::make_shared<const SourceFile>(file_name, std::move(text));
    return is_json ? ProfileReader(file).read() : parse_clinfo(file);
}

}  // namespace clpipe
