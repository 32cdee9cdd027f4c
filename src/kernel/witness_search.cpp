#include "kernel/witness_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clpipe::reflection {
namespace {

constexpr size_t max_probes_per_line = 28;

class WitnessSearch {
public:
    explicit WitnessSearch(ItemRunner& runner) : runner_(runner), range_(runner.range()) {
        if (runner.ir().depends_on_groups && range_.local) group_ = *range_.local;
        probes_.reserve(max_probes_per_line);
        decisions_.reserve(64);
    }

    std::vector<Size3> run() {
        Size3 last{};
        for (size_t d = 0; d < 3; ++d) last[d] = range_.global[d] - 1;
        const bool one_axis = std::ranges::count(last, 0) >= 2;
        if (!one_axis) run_corners({}, last);
        // The second round finds the edges that a guard on another axis hid from the first.
        for (int round = 0; round < (one_axis ? 1 : 2); ++round) {
            const Size3 start = anchor_;
            for (size_t d = 0; d < 3 && !runner_.exhausted(); ++d) {
                if (last[d] > 0 || (d == 0 && volume(range_.global) == 1)) search_line(d);
            }
            if (anchor_ == start) break;
        }
        if (!one_axis && (low_ != Size3{} || high_ != last)) run_corners(low_, high_);
        if (!one_axis && group_ != Size3{1, 1, 1})
            run_corners({}, {first_group_end(0), first_group_end(1), first_group_end(2)});
        std::erase(visited_, anchor_);
        visited_.insert(visited_.begin(), anchor_);
        return std::move(visited_);
    }

private:
    /// One work-item on the line being searched.
    struct Probe {
        uint64_t at = 0;
        size_t first_decision = 0;
        size_t decision_count = 0;
        /// How far it got: whether it made accesses, then how many of those or else of decisions.
        std::pair<bool, size_t> depth;
    };

    /// Two probes with none between them.
    struct Gap {
        size_t low = 0;
        size_t high = 0;
        unsigned splits = 0;
    };

    uint64_t first_group_end(size_t d) const {
        return std::clamp<uint64_t>(group_[d], 1, range_.global[d]) - 1;
    }

    unsigned visit(const Size3& item, std::vector<Decision>* decisions) {
        if (std::ranges::count(visited_, item) == 0) visited_.push_back(item);
        return runner_.run(item, decisions);
    }

    void run_corners(const Size3& low, const Size3& high) {
        for (unsigned corner = 0; corner < 8 && !runner_.exhausted(); ++corner) {
            Size3 item = high;
            bool repeated = false;
            for (size_t d = 0; d < 3; ++d) {
                if ((corner >> d & 1) == 0) continue;
                item[d] = low[d];
                repeated |= low[d] == high[d];
            }
            if (!repeated) visit(item, nullptr);
        }
    }

    size_t probe(size_t d, uint64_t at) {
        for (size_t i = 0; i < probes_.size(); ++i) {
            if (probes_[i].at == at) return i;
        }
        Size3 item = anchor_;
        item[d] = at;
        const size_t first = decisions_.size();
        const unsigned accesses = visit(item, &decisions_);
        const size_t count = decisions_.size() - first;
        probes_.push_back({at, first, count, {accesses > 0, accesses > 0 ? accesses : count}});
        return probes_.size() - 1;
    }

    void search_line(size_t d) {
        probes_.clear();
        decisions_.clear();
        const uint64_t last = range_.global[d] - 1;
        const uint64_t group_end = first_group_end(d);
        const uint64_t last_group = last - last % (group_end + 1);
        const size_t end = probe(d, last);
        const size_t start = probe(d, 0);
        gaps_ = {{start, probe(d, last_group)}};
        if (group_end > 0) {
            gaps_.insert(
                gaps_.end(),
                {{start, probe(d, group_end)}, {probe(d, last_group), end}, {probe(d, group_end), end}});
        }
        for (size_t next = 0;
             next < gaps_.size() && probes_.size() < max_probes_per_line && !runner_.exhausted(); ++next) {
            const Gap gap = gaps_[next];
            const auto between = edge_in(gap, group_end + 1);
            if (!between) continue;
            const size_t middle = probe(d, *between);
            gaps_.insert(gaps_.end(),
                         {{gap.low, middle, gap.splits + 1}, {middle, gap.high, gap.splits + 1}});
        }
        keep_deepest(d);
    }

    /// A work-item inside `gap` where the path is likely to change; nothing if it does not change.
    std::optional<uint64_t> edge_in(const Gap& gap, uint64_t group) const {
        const uint64_t low = probes_[gap.low].at;
        const uint64_t width = probes_[gap.high].at - low;
        auto fraction = width < 2 ? std::nullopt : edge_fraction(probes_[gap.low], probes_[gap.high]);
        if (!fraction) return std::nullopt;
        // Interpolation finds a linear edge at once, and halving bounds the time for any other.
        if (gap.splits % 3 == 2 || !(*fraction >= 0 && *fraction <= 1)) fraction = 0.5;
        // Whole groups are stepped over, which holds the local id still.
        const uint64_t stride = width > group && width % group == 0 ? group : 1;
        const uint64_t steps = width / stride;
        const auto step = static_cast<uint64_t>(
            std::round(*fraction * static_cast<double>(std::min<uint64_t>(steps, INT64_MAX))));
        return low + std::clamp<uint64_t>(step, 1, steps - 1) * stride;
    }

    /// Where the first decision in which two probes differ changes its outcome: 0 at `low`, 1 at `high`.
    std::optional<double> edge_fraction(const Probe& low, const Probe& high) const {
        for (size_t i = 0; i < std::min(low.decision_count, high.decision_count); ++i) {
            const Decision& a = decisions_[low.first_decision + i];
            const Decision& b = decisions_[high.first_decision + i];
            if (a.made_by != b.made_by) return 0.5;
            if (a.outcome == b.outcome) continue;
            const bool is_loop = a.made_by->op == Opcode::loop;
            // Where each work-item has its own number of passes, the ends of the range are the extremes.
            if (is_loop && Int{std::max(a.outcome, b.outcome)} - std::min(a.outcome, b.outcome) > 1) continue;
            const double turn = !is_loop ? 0 : std::floor(std::max(a.measure, b.measure));
            return (turn - a.measure) / (b.measure - a.measure);
        }
        return low.decision_count == high.decision_count ? std::nullopt : std::optional(0.5);
    }

    void keep_deepest(size_t d) {
        const Probe* deepest = probes_.data();
        for (const Probe& each : probes_) {
            if (each.depth > deepest->depth || (each.depth == deepest->depth && each.at < deepest->at))
                deepest = &each;
        }
        anchor_[d] = low_[d] = high_[d] = deepest->at;
        for (const Probe& each : probes_) {
            if (each.depth == deepest->depth) high_[d] = std::max(high_[d], each.at);
        }
    }

    ItemRunner& runner_;
    const NDRange& range_;
    /// All ones when groups make no difference.
    Size3 group_{1, 1, 1};
    /// The lines that are searched pass through it.
    Size3 anchor_{};
    /// The corners of the box that the guards let through.
    Size3 low_{};
    Size3 high_{};
    std::vector<Size3> visited_;
    std::vector<Probe> probes_;
    std::vector<Gap> gaps_;
    std::vector<Decision> decisions_;
};

}  // namespace

std::vector<Size3> run_likely_witnesses(ItemRunner& runner) {
    return WitnessSearch(runner).run();
}

std::vector<Size3> neighbours_of(const Size3& item, const NDRange& range) {
    std::vector<Size3> neighbours;
    for (size_t d = 0; d < 3; ++d) {
        for (const uint64_t step : {uint64_t{1}, range.local ? (*range.local)[d] : 1}) {
            for (const uint64_t at : {item[d] + step, item[d] - step}) {
                Size3 neighbour = item;
                neighbour[d] = at;
                if (at < range.global[d] && std::ranges::count(neighbours, neighbour) == 0)
                    neighbours.push_back(neighbour);
            }
        }
    }
    return neighbours;
}

std::vector<Size3> members_of(const Size3& first, const NDRange& range, size_t most) {
    Size3 size{};
    for (size_t d = 0; d < 3; ++d) size[d] = std::min((*range.local)[d], range.global[d] - first[d]);
    std::vector<Size3> members(std::min<uint64_t>(volume(size), most));
    for (uint64_t i = 0; i < members.size(); ++i)
        members[i] = {first[0] + i % size[0], first[1] + i / size[0] % size[1],
                      first[2] + i / size[0] / size[1]};
    return members;
}

}  // namespace clpipe::reflection
