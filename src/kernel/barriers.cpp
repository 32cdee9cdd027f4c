#include "kernel/barriers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernel/slices.hpp"
#include "kernel/witness_search.hpp"

// Two work-items meet at a barrier only if they are at the same call, in the same pass of each loop around
// it. So each work-item's calls are listed with their passes, and compared with those of the first one that
// ran in its group. A call that the other's list lacks is a finding, unless it lies in code that the other
// skipped.

namespace clpipe {
namespace {

using namespace reflection;

class BarrierWatcher : public ItemRunner {
public:
    BarrierWatcher(const KernelIr& ir, LaunchFacts& launch) : ItemRunner(ir, launch, {.per_launch = 30000}) {}

    BarrierFindings search() {
        const std::vector<Size3> likely = run_likely_witnesses(*this);
        if (!asks_for_ids() || !launch_.is_thorough) return findings_;
        for (const Size3& each : likely) {
            visit(group_of(each));
            for (const Size3& neighbour : neighbours_of(each, range())) visit(neighbour);
        }
        for (const Size3& each : members_of(group_of(likely.front()), range(), most_members)) visit(each);
        return findings_;
    }

private:
    static constexpr size_t most_members = 1024;

    struct Arrival {
        uint32_t place = 0;
        PassId pass = 0;
    };

    struct Trace {
        Size3 item{};
        std::vector<Arrival> arrivals;
        /// The place of each, with the key of its pass.
        std::set<std::pair<uint32_t, uint64_t>> keys;
        std::vector<Skipped> unseen;
        uint32_t returns_at = 0;
    };

    bool asks_for_ids() const {
        bool asks = false;
        for_each_instruction(ir_.code, [&](const Instruction& each) { asks |= each.op == Opcode::query; });
        return asks;
    }

    void visit(const Size3& item) {
        if (!findings_.divergent && !exhausted() && !done_.contains(item)) run(item);
    }

    void started() override {
        trace_ = {item()};
        copying_.reset();
        done_.insert(item());
    }

    void met(const Instruction& meeting) override {
        const auto kind = static_cast<Meeting>(meeting.detail);
        const Arrival arrival{meeting.place, current_pass()};
        if (kind == Meeting::copy) copying_ = arrival;
        if (kind == Meeting::wait_for_copies || kind == Meeting::hidden) copying_.reset();
        if (kind == Meeting::hidden) return;
        trace_.arrivals.push_back(arrival);
        trace_.keys.emplace(arrival.place, pass(arrival.pass).key);
        work_ += 16;
    }

    void skipped(const Skipped& code) override {
        if (code.control->meetings.size() == 0) return;
        trace_.unseen.push_back(code);
        for_each_inside(*code.control, [&](const Instruction& each) {
            const auto kind = static_cast<Meeting>(each.detail);
            if (each.op == Opcode::meet && (kind == Meeting::wait_for_copies || kind == Meeting::hidden))
                copying_.reset();
            ++work_;
        });
    }

    void finished() override {
        if (copying_ && !findings_.unawaited)
            findings_.unawaited = {ir_.places[copying_->place], witness(item(), copying_->pass)};
        trace_.returns_at = returned_at();
        const auto [first, is_first] = first_of_group_.try_emplace(group_of(item()), trace_);
        if (is_first) return;
        compare(first->second, trace_);
        compare(trace_, first->second);
    }

    bool holds(const Skipped& code, const Arrival& arrival) const {
        if (!code.control->meetings.overlaps({arrival.place, arrival.place + 1})) return false;
        const uint64_t key = pass(code.within).key;
        PassId inner = 0;
        for (PassId at = arrival.pass; pass(at).key != key; at = pass(at).outer) {
            if (at == 0) return false;
            inner = at;
        }
        const uint64_t number = pass(inner).number;
        return pass(inner).loop != code.control || code.passes.overlaps({number, number + 1});
    }

    /// Looks for the first call of `one` that `other` certainly does not join.
    void compare(const Trace& one, const Trace& other) {
        const auto may_be_joined = [&](const Arrival& arrival) {
            return other.keys.contains({arrival.place, pass(arrival.pass).key}) ||
                   std::ranges::any_of(other.unseen,
                                       [&](const Skipped& code) { return holds(code, arrival); });
        };
        const auto alone = std::ranges::find_if_not(one.arrivals, may_be_joined);
        if (findings_.divergent || alone == one.arrivals.end()) return;
        findings_.divergent = {ir_.places[alone->place], witness(one.item, alone->pass),
                               witness(other.item, 0).work_item,
                               std::ranges::count(other.arrivals, alone->place, &Arrival::place) > 0,
                               ir_.places[other.returns_at < alone->place ? other.returns_at : 0].span};
    }

    Trace trace_;
    std::optional<Arrival> copying_;
    std::map<Size3, Trace> first_of_group_;
    std::set<Size3> done_;
    BarrierFindings findings_;
};

}  // namespace

BarrierFindings find_barrier_faults(const KernelInfo& kernel, LaunchFacts& launch) {
    if (!kernel.barrier) return {};
    return BarrierWatcher(kernel.code->get(Slice::meetings), launch).search();
}

}  // namespace clpipe
