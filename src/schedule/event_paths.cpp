#include "schedule/event_paths.hpp"

#include <algorithm>

namespace clpipe {

void EventPaths::restart() {
    first_ += nodes_.size();
    nodes_.clear();
    chains_.clear();
    known_paths_.clear();
}

EventPaths::Node EventPaths::add(std::span<const Node> predecessors) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    Links links{.first_successor = index, .chain = static_cast<uint32_t>(chains_.size())};
    for (const Node predecessor : predecessors) {
        if (predecessor < first_) continue;
        const auto earlier = static_cast<uint32_t>(predecessor - first_);
        links.predecessors.push_back(earlier);
        Links& before = nodes_[earlier];
        if (before.first_successor == earlier) before.first_successor = index;
        if (chains_[before.chain].tail == earlier) links.chain = std::min(links.chain, before.chain);
    }
    if (links.chain == chains_.size()) chains_.emplace_back();
    chains_[links.chain].tail = index;
    nodes_.push_back(std::move(links));
    while (!frontier_.empty()) frontier_.pop();
    visit(index);
    return first_ + index;
}

bool EventPaths::leads_to_latest(Node node) {
    if (node < first_) return true;
    const auto wanted = static_cast<uint32_t>(node - first_);
    const std::pair<uint32_t, uint32_t> path(wanted, nodes_.size() - 1);
    const auto is_found = [&] { return is_reached(wanted) || is_reached(nodes_[wanted].first_successor); };
    if (is_found() || known_paths_.contains(path)) return true;
    do {
        if (frontier_.empty() || frontier_.top() < wanted) return false;
        const uint32_t next = frontier_.top();
        if (known_paths_.contains({wanted, next})) break;
        frontier_.pop();
        for (const uint32_t earlier : nodes_[next].predecessors) visit(earlier);
    } while (!is_found());
    known_paths_.insert(path);
    return true;
}

bool EventPaths::is_reached(uint32_t node) const {
    const Chain& chain = chains_[nodes_[node].chain];
    return chain.reached_by == nodes_.size() && chain.reached >= node;
}

void EventPaths::visit(uint32_t node) {
    const auto search = static_cast<uint32_t>(nodes_.size());
    if (nodes_[node].seen_by == search) return;
    nodes_[node].seen_by = search;
    frontier_.push(node);
    Chain& chain = chains_[nodes_[node].chain];
    chain.reached = chain.reached_by == search ? std::max(chain.reached, node) : node;
    chain.reached_by = search;
}

}  // namespace clpipe
