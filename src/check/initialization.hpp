#pragma once

#include <map>
#include <optional>
#include <vector>

#include "check/coverage.hpp"

namespace clpipe {

/// Reports reads of elements that nothing can have written. For each resource it keeps the elements that
/// may have been written so far. Wherever it is in doubt it counts more as written, so doubt can hide a
/// finding but never cause one.
class Initialization {
public:
    explicit Initialization(RuleContext& context);

    void follow(const Command& command);
    /// For a step whose commands are not known.
    void assume_written_by(const Step& step, const WalkState& state);
    /// Also for memory whose name may stand for another after an uncertain swap.
    void assume_written(ResourceId resource);
    /// It counts as unwritten again.
    void discard(ResourceId resource);
    /// Reports the uncertain reads of what no step at all writes.
    void finish();

private:
    struct Written {
        RangeSet elements;
        /// Of an element: those that have been written in any, which leaves gaps after a fill of one field.
        RangeSet bytes;
        bool whole = false;
        /// All that use its memory: itself, and any images over it.
        std::vector<ResourceId> sharers;
    };
    /// A read that device data decides may happen only in a later pass, after the write.
    struct Suspect {
        const Step* step = nullptr;
        View view;
        Diagnostic diagnostic;
    };

    void follow_launch(const Command& command, const LaunchSite& site);
    /// For a reader that may use only a part of `view`.
    void read_some(const Command& command, const View& view, const std::optional<Remark>& in_kernel = {});
    void read_all(const Command& command, const View& view);
    void read_fields(const Command& command, const View& view);
    void write(const View& view);
    /// Notes the write under the other names of its memory.
    void write_shared(const View& view);
    bool is_untouched(const View& view) const;

    RuleContext& context_;
    Coverage coverage_{context_};
    std::vector<Written> written_;
    std::map<ResourceId, Suspect> suspects_;
    uint64_t discards_ = 0;
    bool anything_may_be_written_ = false;
};

}  // namespace clpipe
