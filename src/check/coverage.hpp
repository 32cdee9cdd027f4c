#pragma once

#include <optional>
#include <vector>

#include "check/range_set.hpp"
#include "check/rules.hpp"

namespace clpipe {

/// Warns of reads of elements that a launch left out of what it was given to write. `Initialization` counts
/// such a launch as writing all of it; here it writes only its footprint, which may be too large but never
/// too small.
class Coverage {
public:
    explicit Coverage(RuleContext& context);

    void follow(const Command& command);
    void assume_written(ResourceId resource) { memory_of(resource).is_whole = true; }
    void discard(ResourceId resource) { memory_of(resource) = {.generation = ++discards_}; }

private:
    /// The last launch that wrote only a part.
    struct PartialWriter {
        const Step* step = nullptr;
        const KernelInfo* kernel = nullptr;
        size_t parameter = 0;
        NDRange range;
        bool wrote_nothing = false;

        /// Adds the likely cause of the gaps in the memory `name`.
        void explain(Diagnostic& problem, const std::string& name) const;
    };

    /// In bytes.
    struct Memory {
        RangeSet written;
        /// What launches were given to write.
        RangeSet offered;
        bool is_whole = false;
        std::optional<PartialWriter> writer;
        /// Changes when it is discarded.
        uint64_t generation = 0;
    };

    Memory& memory_of(ResourceId resource) { return memories_[context_.pipeline.memory_of(resource)]; }
    bool has_gaps(const View* view);
    void add(const View& view, const std::vector<Range>& bytes);
    void follow_copy(const Copy& copy);
    void follow_launch(const Command& command, const LaunchSite& site);
    void check_kernel_reads(const LaunchSite& site, LaunchFacts& facts,
                            const std::vector<RangeSet>& own_writes);
    void read_all(const Command& command, const View& view);
    void report(Diagnostic problem, const View& view);

    RuleContext& context_;
    std::vector<Memory> memories_;
    Answered answered_;
    uint64_t discards_ = 0;
    /// In instructions.
    uint64_t spent_ = 0;
};

}  // namespace clpipe
