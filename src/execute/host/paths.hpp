#pragma once

// Which files a run reads and writes. A file is known by where its path leads, never by the spelling.

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "execute/execute.hpp"

namespace clpipe {

/// The pipeline files, their kernel files and what they include, which no output may replace.
class SourceFiles {
public:
    explicit SourceFiles(const Pipeline& pipeline) : pipeline_(pipeline) {}

    /// Fails at `named_at` if `output` is one of them.
    void protect(const Path& output, const Span& named_at) const;
    /// The same for each output whose path is known before the run.
    void protect_early(const Pipeline& pipeline, const RunOptions& options) const;
    std::set<Path> find_identities() const;

private:
    const Pipeline& pipeline_;
    /// Found when first needed, since that takes longer than a small run.
    mutable std::set<Path> identities_;
};

/// Where `--dump` puts the data of a name.
Path dump_path(const Name& name, const RunOptions& options);

/// The paths that a run has saved to so far. A save is relative to the output folder, but an input to the
/// pipeline file, or to the current folder if it comes from --set. So `to: a.npy` and `file: a.npy` name
/// one file even when these folders differ.
class SavedPaths {
public:
    SavedPaths(const Pipeline& pipeline, const RunOptions& options)
        : out_(options.out), folder_(pipeline.folder()) {}

    /// `saved` is as in a `Save`. Gives the identity of the file in the output folder.
    const Path& add(const DataFile& saved);
    /// The identity of the saved file that the input `path` stands for; null if there is none.
    const Path* find(const Path& path) const;
    bool is_empty() const { return by_save_.empty(); }

private:
    Path out_;
    Path folder_;
    /// By the path, and the pipeline file that it is written in.
    std::map<std::pair<Path, const SourceFile*>, Path> by_save_;
    /// By the identity of an input.
    std::map<Path, Path> by_input_;
};

/// What later steps do with a file that is saved. The sets hold identities in the output folder.
struct SaveForecast {
    std::set<Path> appended;
    /// Only filled in with `RunOptions::discard_output`.
    std::set<Path> read;
    /// Some path depends on device data, so that the set is not complete.
    bool may_append_to_any = false;
    bool may_read_any = false;
};

/// Walks the pipeline with no device, if the paths as written do not tell.
SaveForecast forecast_saves(const Pipeline& pipeline, const RunOptions& options);

bool may_append(const SaveDecl& save);

}  // namespace clpipe
