#pragma once

// The files that outlive a search: its log, and the saved winners. Every later release has to read both.

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "isolate/channel.hpp"
#include "tune/results.hpp"

namespace clpipe {

[[noreturn]] void refuse_tuning_file(const Path& path, const std::string& why, const std::string& help);

/// Fails unless `json` has the field `key`, with a version that this clpipe reads.
void check_stored_version(const Json& json, const char* key, const Path& path);

/// Fails, as nlohmann does, unless it is a mapping of numbers, booleans and text.
std::vector<Param> params_from_json(const Json& json);

/// Adds the winner of `tuning` to the file, in place of an earlier one for that pipeline, device and problem.
void save_winner(const Path& path, const Path& pipeline, const Tuning& tuning);

/// A line of JSON for each fact, which is written as soon as it is known: first what the search is of, and
/// then the digest of each source file when a configuration first uses it, and the result of each
/// configuration. A later result for the same configuration replaces the earlier one. A line counts once it
/// has its line end.
class TuningLog {
public:
    /// Reads what is there. With an empty `path` it only watches the sources. Their paths start at
    /// `pipeline`.
    TuningLog(Path path, const Path& pipeline);

    /// Gives a `Tuning` the device and the problem of the log, which must not be empty.
    void describe(Tuning& tuning) const;
    /// Those that are in `space`, whatever it allows.
    std::vector<Attempt> attempts_in(const Space& space) const;

    /// Starts to write. Fails with `tuning-changed` if the log is of another search.
    void open(const Tuning& tuning, const Request& request);
    /// Fails with `tuning-changed` if one is no longer as it was when it was first used.
    void note_sources(const std::set<Path>& sources);
    void add(const Attempt& attempt, const Space& space);

private:
    void read();
    void append(const Json& line);
    [[noreturn]] void refuse_change(const std::string& what) const;

    Path path_;
    Path folder_;
    /// Null in a new log.
    Json head_;
    std::map<std::string, std::string> digests_;
    std::vector<std::pair<Json, Attempt>> results_;
    /// Up to the end of the last whole line.
    size_t whole_bytes_ = 0;
    Descriptor file_;
};

}  // namespace clpipe
