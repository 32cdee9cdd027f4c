#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "commands/tune/stored.hpp"
#include "report/json.hpp"
#include "report/tuning.hpp"

namespace clpipe {
namespace {

/// Of the log as well.
constexpr int tuning_files_version = 1;
constexpr const char* winners_key = "clpipe_winners";

Json read_winners_file(const Path& path) {
    constexpr uint64_t most_bytes = uint64_t{64} << 20U;
    return Json::parse(read_file(path, {}, most_bytes), nullptr, false);
}

}  // namespace

void refuse_tuning_file(const Path& path, const std::string& why, const std::string& help) {
    fail(error("bad-tuning-file", {}, fmt::format("'{}' {}", path.string(), why)).help(help));
}

void check_stored_version(const Json& json, const char* key, const Path& path) {
    if (const int64_t version = json.at(key); version > tuning_files_version) {
        refuse_tuning_file(
            path,
            fmt::format("has version {}, but this clpipe reads version {}", version, tuning_files_version),
            "update clpipe");
    }
}

std::vector<Param> params_from_json(const Json& json) {
    std::vector<Param> params;
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
        const Value read = value_from_json(value);
        params.push_back({{name, {}}, read.known() ? read : Value::text(value.get<std::string>())});
    }
    return params;
}

std::vector<Winner> load_winners(const Path& path) {
    const Json json = read_winners_file(path);
    std::vector<Winner> winners;
    try {
        check_stored_version(json, winners_key, path);
        for (const Json& each : json.at("winners").get_ref<const Json::array_t&>()) {
            winners.push_back({each.at("pipeline"), each.at("device").at("name"),
                               params_from_json(each.at("problem")),
                               params_from_json(each.at("parameters"))});
        }
    } catch (const Json::exception&) {
        refuse_tuning_file(path, "is damaged, or was not written by `clpipe tune --save`",
                           "give `clpipe tune --save` a file of its own");
    }
    return winners;
}

void save_winner(const Path& path, const Path& pipeline, const Tuning& tuning) {
    Json json{{winners_key, tuning_files_version}, {"winners", Json::array()}};
    std::error_code absent;
    // Another search may have saved there since this one began.
    if (is_regular_file(path, absent) && file_size(path, absent) > 0 && !load_winners(path).empty())
        json["winners"] = read_winners_file(path).at("winners");
    // The best for one value of a param must not replace the best of all.
    std::vector<Param> problem = tuning.space.problem;
    problem.insert(problem.end(), tuning.space.held.begin(), tuning.space.held.end());
    Json entry{{"pipeline", pipeline.filename().string()},
               {"device", device_json(tuning.device)},
               {"problem", params_json(problem)}};
    entry.update(attempt_json(tuning.finalists[0], tuning.space));
    entry.erase("status");
    auto& winners = json["winners"].get_ref<Json::array_t&>();
    std::erase_if(winners, [&](const Json& each) {
        return each["pipeline"] == entry["pipeline"] && each["device"]["name"] == entry["device"]["name"] &&
               each["problem"] == entry["problem"];
    });
    winners.push_back(entry);
    write_file(path, json_text(json));
}

}  // namespace clpipe
