#include "device/profile_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/diagnostic.hpp"
#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "device/select.hpp"

namespace clpipe {
namespace {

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
    return is_json ? parse_profile_json(file) : parse_clinfo(file);
}

}  // namespace clpipe
