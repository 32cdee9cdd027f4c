#pragma once

#include <cstdint>
#include <queue>
#include <vector>

namespace clpipe {

/// The edges that the user wrote among the commands since a loop's pass last began or ended.
/// Commands are covered by chains, so that a path along one costs nothing to find.
class EventPaths {
public:
    /// Forgets the commands before `serial`, which count as ordered.
    void restart(uint64_t serial);
    /// Adds the next command.
    void add(const std::vector<uint64_t>& predecessors);
    /// Is there a path from `serial` to the latest command?
    bool leads_to_latest(uint64_t serial);

private:
    struct Node {
        std::vector<uint32_t> predecessors;
        uint32_t chain = 0;
        /// The command whose search last came by.
        uint32_t seen_by = 0;
    };
    struct Chain {
        uint32_t tail = 0;
        /// The last of its nodes that is known to lead to the command `reached_by`.
        uint32_t reached = 0;
        uint32_t reached_by = 0;
    };

    void visit(uint32_t node);

    uint64_t first_serial_ = 1;
    std::vector<Node> nodes_;
    std::vector<Chain> chains_;
    /// The search backwards from the latest command, which each question takes only as far as it needs.
    std::priority_queue<uint32_t> frontier_;
};

}  // namespace clpipe
