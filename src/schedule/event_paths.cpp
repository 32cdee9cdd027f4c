#include "schedule/event_paths.hpp"

#include <algorithm>

namespace clpipe {

void EventPaths::restart(uint64_t serial) {
    first_serial_ = serial;
    nodes_.clear();
    chains_.clear();
}

void EventPaths::add(const std::vector<uint64_t>& predecessors) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    Node node{.chain = static_cast<uint32_t>(chains_.size())};
    for (const uint64_t serial : predecessors) {
        if (serial < first_serial_) continue;
        const auto earlier = static_cast<uint32_t>(serial - first_serial_);
        node.predecessors.push_back(earlier);
        const uint32_t chain = nodes_[earlier].chain;
        if (chains_[chain].tail == earlier) node.chain = std::min(node.chain, chain);
    }
    if (node.chain == chains_.size()) chains_.emplace_back();
    chains_[node.chain].tail = index;
    nodes_.push_back(std::move(node));
    while (!frontier_.empty()) frontier_.pop();
    visit(index);
}

bool EventPaths::leads_to_latest(uint64_t serial) {
    if (serial < first_serial_) return true;
    const auto wanted = static_cast<uint32_t>(serial - first_serial_);
    const Chain& chain = chains_[nodes_[wanted].chain];
    while (chain.reached_by != nodes_.size() || chain.reached < wanted) {
        if (frontier_.empty() || frontier_.top() < wanted) return false;
        const uint32_t next = frontier_.top();
        frontier_.pop();
        for (const uint32_t earlier : nodes_[next].predecessors) visit(earlier);
    }
    return true;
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
