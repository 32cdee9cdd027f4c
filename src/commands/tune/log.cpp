#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <unordered_map>

#include "base/words.hpp"
#include "commands/tune/stored.hpp"
#include "report/json.hpp"
#include "report/tuning.hpp"

namespace clpipe {
namespace {

constexpr const char* log_key = "clpipe_tuning_log";
constexpr uint64_t most_log_bytes = uint64_t{2} << 30U;

std::string json_line(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Empty for a file that has gone, or that cannot be read twice.
std::string source_digest(const Path& path) {
    std::string digest;
    std::error_code absent;
    if (!is_regular_file(path, absent)) return digest;
    Diagnostics().attempt([&] {
        const std::string text = read_file(path, {}, most_log_bytes);
        digest = fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
    });
    return digest;
}

Attempt attempt_from_json(const Json& json) {
    Attempt attempt;
    const std::string status = json.at("status");
    attempt.status = ExitStatus::broken;
    for (const ExitStatus each :
         {ExitStatus::ok, ExitStatus::wrong_result, ExitStatus::invalid, ExitStatus::skipped}) {
        if (status == status_name(each)) attempt.status = each;
    }
    if (attempt.passed()) {
        attempt.time = {json.at("seconds"), json.at("spread_seconds")};
        attempt.runs = json.at("runs");
        attempt.checked = json.at("checked");
    } else {
        attempt.code = json.at("code");
        attempt.reason = json.at("reason");
    }
    return attempt;
}

/// "name is 4, but was 2", for the first field of `now` that differs; or else the two as a whole.
std::string change_text(const std::string& name, const Json& now, const Json& then) {
    if (now.is_object() && then.is_object()) {
        for (const auto& field : now.items()) {
            const Json earlier = then.value(field.key(), Json());
            if (earlier == field.value()) continue;
            return change_text(name.empty() ? field.key() : name + "." + field.key(), field.value(), earlier);
        }
    }
    return fmt::format("{} is {}, but was {}", name, json_line(now), json_line(then));
}

[[noreturn]] void fail_to_log(const Path& path, int error_number) {
    fail(error("cannot-write", {},
               fmt::format("cannot write '{}': {}", path.string(),
                           std::generic_category().message(error_number)))
             .exits(ExitStatus::broken));
}

}  // namespace

TuningLog::TuningLog(Path path, const Path& pipeline)
    : path_(std::move(path)), folder_(path_identity(pipeline).parent_path()) {
    std::error_code absent;
    if (path_.empty() || !exists(path_, absent)) return;
    if (!is_regular_file(path_, absent))
        refuse_tuning_file(path_, "is no regular file", "give --log a file of its own");
    read();
}

void TuningLog::read() {
    const std::string text = read_file(path_, {}, most_log_bytes);
    std::vector<std::string_view> lines = split(text, '\n');
    // What follows the last line end was being written when the process died. If that is all, it must at
    // least start as a log does, since it will be written over.
    whole_bytes_ = text.size() - lines.back().size();
    const std::string start = fmt::format("{{\"{}\"", log_key);
    if (lines.size() > 1 || text.starts_with(start) || start.starts_with(text)) lines.pop_back();
    for (size_t i = 0; i < lines.size(); ++i) {
        if (i > 0 && trimmed(lines[i]).empty()) continue;
        try {
            const Json line = Json::parse(lines[i]);
            if (i == 0) {
                check_stored_version(line, log_key, path_);
                head_ = line;
                Tuning readable;
                describe(readable);
            } else if (line.contains("source")) {
                digests_[line.at("source")] = line.at("digest");
            } else {
                params_from_json(line.at("parameters"));
                results_.emplace_back(line.at("parameters"), attempt_from_json(line));
                if (results_.back().second.time.median < 0)
                    refuse_tuning_file(path_, fmt::format("has a time below 0 in line {}", i + 1),
                                       "remove that line");
            }
        } catch (const Json::exception&) {
            if (i == 0)
                refuse_tuning_file(path_, "is not a log of `clpipe tune`", "give --log a file of its own");
            refuse_tuning_file(path_, fmt::format("is damaged in line {}", i + 1),
                               "remove that line, or start a new log");
        }
    }
}

void TuningLog::describe(Tuning& tuning) const {
    if (head_.is_null())
        refuse_tuning_file(path_, "has no search to replay", "run the search with --log first");
    const Json& device = head_.at("device");
    const auto fact = [&](const char* name) { return device.at(name).get<std::optional<std::string>>(); };
    tuning.device = {device.at("name"), fact("type"),     fact("vendor"),
                     fact("version"),   fact("platform"), fact("driver")};
    tuning.space.problem = params_from_json(head_.at("problem"));
}

std::vector<Attempt> TuningLog::attempts_in(const Space& space) const {
    if (results_.empty()) return {};
    std::vector<std::unordered_map<std::string, uint64_t>> indices;
    for (const ParamAxis& axis : space.axes) {
        auto& by_value = indices.emplace_back();
        for (uint64_t i = 0; i < axis.values.size(); ++i)
            by_value.emplace(json_line(value_json(axis.values[i])), i);
    }
    const auto number_of = [&](const Json& params) -> std::optional<uint64_t> {
        if (params.size() != space.axes.size()) return std::nullopt;
        uint64_t number = 0;
        for (size_t k = 0; k < space.axes.size(); ++k) {
            const auto found = indices[k].find(json_line(params.value(space.axes[k].name.text, Json())));
            if (found == indices[k].end()) return std::nullopt;
            number = number * space.axes[k].values.size() + found->second;
        }
        return number;
    };
    std::vector<Attempt> attempts;
    std::unordered_map<uint64_t, size_t> places;
    for (const auto& [params, attempt] : results_) {
        const std::optional<uint64_t> number = number_of(params);
        if (!number) continue;
        const auto [place, is_new] = places.try_emplace(*number, attempts.size());
        (is_new ? attempts.emplace_back(attempt) : attempts[place->second] = attempt).number = *number;
    }
    return attempts;
}

void TuningLog::refuse_change(const std::string& what) const {
    if (path_.empty() || file_) {
        fail(error("tuning-changed", {}, what + " during the search")
                 .help("times from before and after cannot be compared, so start again"));
    }
    fail(error("tuning-changed", {},
               fmt::format("the log '{}' is of another search: {}", path_.string(), what))
             .help("undo the change, or give --log another file"));
}

void TuningLog::open(const Tuning& tuning, const Request& request) {
    if (path_.empty()) return;
    // As it will be read back, since text that is not UTF-8 changes on the way.
    const Json head = Json::parse(json_line({{log_key, 1},
                                             {"device", device_json(tuning.device)},
                                             {"problem", params_json(tuning.space.problem)},
                                             {"options",
                                              {{"bind", request.bound_files},
                                               {"allow", request.allow},
                                               {"specialize", request.build.specialize},
                                               {"no-specialize", request.build.never_specialize}}}}));
    if (!head_.is_null() && head_ != head) refuse_change(change_text("", head, head_));
    for (const auto& [source, digest] : digests_) {
        if (source_digest(folder_ / source) != digest) refuse_change(fmt::format("'{}' has changed", source));
    }
    std::error_code ignored;
    create_directories(path_.parent_path(), ignored);
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!file_) fail_to_log(path_, errno);
    // Unlike that of `flock`, this lock is not shared with the workers, which outlive a killed process a
    // little.
    if (lockf(file_.number(), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN))
        refuse_tuning_file(path_, "is the log of a search that is still running",
                           "give each search its own log");
    if (ftruncate(file_.number(), static_cast<off_t>(whole_bytes_)) != 0) fail_to_log(path_, errno);
    if (head_.is_null()) append(head);
}

void TuningLog::append(const Json& line) {
    if (!file_) return;
    if (const int problem = write_to_stream(file_.number(), json_line(line) + "\n"))
        fail_to_log(path_, problem);
}

void TuningLog::note_sources(const std::set<Path>& sources) {
    for (const Path& source : sources) {
        const std::string name = source.lexically_relative(folder_).string();
        const std::string digest = source_digest(source);
        const auto [known, is_new] = digests_.try_emplace(name, digest);
        if (is_new) append({{"source", name}, {"digest", digest}});
        if (known->second != digest) refuse_change(fmt::format("'{}' has changed", name));
    }
}

void TuningLog::add(const Attempt& attempt, const Space& space) {
    append(attempt_json(attempt, space));
}

}  // namespace clpipe
