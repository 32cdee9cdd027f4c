#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "check/rules.hpp"

namespace clpipe {

/// Checks the data of fills and expects and the format of saves, with no bulk data generated or read.
class DataRules {
public:
    explicit DataRules(RuleContext& context) : context_(context), facts_(context.pipeline.steps.size()) {}

    /// Reads through `state` what the data reads, as the real run will.
    void check(const Command& command, WalkState& state);
    /// For a step whose commands are not known.
    void assume_saved_by(const Step& step);

private:
    struct DataFacts {
        /// It is the same in every pass.
        bool constant = false;
        std::vector<const FileData*> files;
    };

    void check_source(const Step& step, const DataSpec& data, const View& view, bool rounds,
                      WalkState& state);
    void check_save(const Command& command, const Save& save);
    /// Gives what the file holds so far, if that is known.
    std::optional<ArrayLayout>& note_saved(const Path& path);
    bool may_be_saved(const FileData& file, WalkState& state);

    RuleContext& context_;
    /// By step.
    std::vector<std::optional<DataFacts>> facts_;
    Answered answered_;
    /// From each saved path, as written, to where it leads from the pipeline's folder. A step that reads
    /// that place gets what was saved, wherever `--out` points.
    std::unordered_map<std::string, std::string> identities_;
    /// Both by identity.
    std::unordered_set<std::string> saved_;
    std::map<std::string, std::optional<ArrayLayout>> held_;
    bool any_file_may_be_saved_ = false;
};

}  // namespace clpipe
