#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "check/budget.hpp"
#include "check/fingerprint.hpp"
#include "check/inspection.hpp"

namespace clpipe {

/// Checks the data of fills and expects and the format of saves, with no bulk data generated or read.
class DataRules {
public:
    DataRules(Inspection& inspection, Budget& budget);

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

    void check_work(const Command& command, WalkState& state);
    void check_source(const Step& step, const DataSpec& data, const View& view, bool rounds,
                      WalkState& state);
    void check_save(const Step& step, const Save& save);
    /// Gives what the file holds so far, if that is known.
    std::optional<ArrayLayout>& note_saved(const Path& path);
    void check_append(const Command& command, const Save& save, std::optional<ArrayLayout>& held);
    bool may_be_saved(const FileData& file, WalkState& state);

    Inspection& inspection_;
    Budget& budget_;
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
