#pragma once

#include <cstdint>
#include <queue>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace clpipe {

/// Answers the question behind `missing-event`: do the edges that the user wrote lead from some
/// earlier command to the latest one?
///
/// It holds the graph of those edges since a loop's pass last began or ended; anything older counts
/// as ordered. A node is a command, or a join that stands for a set of them, such as a group.
/// A question searches backwards from the latest node, newest first, and stops once it has passed
/// the node that it asks about. The next question goes on from there. Three shortcuts end most
/// searches after a step or two:
///
/// - Each node extends a chain of one of its predecessors if it can. Reaching a node of a chain
///   reaches all the earlier ones.
/// - Reaching a node's first successor reaches the node, so a wide join need not be opened.
/// - An answer that took a search is kept, and ends a later search that comes by.
class EventPaths {
public:
    /// Counts from 1 in the order of adding.
    using Node = uint64_t;

    /// Forgets the nodes so far.
    void restart();
    Node add(std::span<const Node> predecessors);
    bool leads_to_latest(Node node);

private:
    /// Within the class a node is an index into `nodes_`.
    struct Links {
        std::vector<uint32_t> predecessors;
        /// The node itself until it has a successor.
        uint32_t first_successor = 0;
        uint32_t chain = 0;
        /// The last search that came by. A search is numbered by the size of `nodes_`.
        uint32_t seen_by = 0;
    };
    struct Chain {
        uint32_t tail = 0;
        /// The last of its nodes that the search `reached_by` has come to.
        uint32_t reached = 0;
        uint32_t reached_by = 0;
    };

    void visit(uint32_t node);
    bool is_reached(uint32_t node) const;

    Node first_ = 1;
    std::vector<Links> nodes_;
    std::vector<Chain> chains_;
    /// Nodes that the search has come to, and whose predecessors it has not.
    std::priority_queue<uint32_t> frontier_;
    /// From the first of each pair, a path leads to the second.
    std::set<std::pair<uint32_t, uint32_t>> known_paths_;
};

}  // namespace clpipe
