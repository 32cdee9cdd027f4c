#include <algorithm>
#include <map>
#include <set>

#include "frontend/random_kernels.hpp"
#include "frontend/reading.hpp"
#include "kernel/barriers.hpp"
#include "kernel/footprint.hpp"
#include "kernel/races.hpp"
#include "kernel/undefined.hpp"

using namespace clpipe;
using namespace clpipe::test;

namespace {

constexpr int64_t group_size = 8;
constexpr int64_t global_length = 4096;

/// Every work-item of one launch, run in full.
class DirectModel {
public:
    DirectModel(const Statement& body, const NDRange& range, int64_t n, bool data) : width_(range.global[0]) {
        for (uint64_t at = 0; at < volume(range.global); ++at) {
            const auto x = static_cast<int64_t>(at % width_);
            body.run(items_.emplace_back(
                ItemState{{x, static_cast<int64_t>(at / width_), x % group_size, n}, data}));
            // How many barriers with each flag come before each deed.
            std::array<int, 3> passed{};
            for (const Deed& deed : items_.back().deeds) {
                barriers_before_[&deed] = passed;
                if (deed.kind != Deed::Kind::barrier) continue;
                passed = {passed[0] + ((deed.index & 2) != 0), passed[1] + ((deed.index & 1) != 0),
                          passed[2] + 1};
            }
        }
    }

    bool diverges() const {
        for (size_t i = 0; i < items_.size(); ++i) {
            if (barriers_of(i) != barriers_of(i - i % group_size)) return true;
        }
        return false;
    }

    bool confirms(const DivergentBarrier& found) const {
        const size_t one = number_of(found.reaches.work_item);
        const size_t other = number_of(found.other_item);
        return one / group_size == other / group_size &&
               std::ranges::any_of(barriers_of(one), [&](const auto& barrier) {
                   return barrier.first == number_at(found.call.span) &&
                          !barriers_of(other).contains(barrier);
               });
    }

    bool has_race() const {
        std::map<std::pair<bool, int64_t>, std::vector<std::pair<size_t, const Deed*>>> by_element;
        for (size_t i = 0; i < items_.size(); ++i) {
            for (const Deed& deed : items_[i].deeds) {
                if (deed.kind == Deed::Kind::barrier || deed.index < 0 || deed.index >= global_length)
                    continue;
                auto& earlier = by_element[{deed.is_local, deed.index}];
                for (const auto& [item, other] : earlier) {
                    if (race(i, deed, item, *other)) return true;
                }
                earlier.emplace_back(i, &deed);
            }
        }
        return false;
    }

    bool confirms(const KernelRace& found) const {
        const size_t one = number_of(found.first.work_item);
        const size_t other = number_of(found.second.work_item);
        for (const size_t a : items_[one].deeds_at(found.first)) {
            for (const size_t b : items_[other].deeds_at(found.second)) {
                if (race(one, items_[one].deeds[a], other, items_[other].deeds[b])) return true;
            }
        }
        return false;
    }

    /// No write to the element can come before that read.
    bool confirms(const UndefinedValue::UnsetElement& found) const {
        const size_t reader = number_of(found.work_item);
        const std::vector<size_t> reads = items_[reader].deeds_at(found);
        if (reads.empty()) return false;
        const Deed& read = items_[reader].deeds[reads.front()];
        for (size_t i = reader - reader % group_size; i / group_size == reader / group_size; ++i) {
            for (const Deed& deed : items_[i].deeds) {
                const bool may_be_earlier =
                    i == reader ? &deed < &read
                                : barriers_before_.at(&deed)[2] <= barriers_before_.at(&read)[2];
                if (deed.kind == Deed::Kind::write && deed.is_local && deed.index == read.index &&
                    may_be_earlier)
                    return false;
            }
        }
        return true;
    }

    /// The elements of `a` that the work-items in `box` read or write.
    std::set<int64_t> touched(const ItemBox& box, bool written) const {
        std::set<int64_t> elements;
        for (uint64_t y = box.first[1]; y < box.end[1]; ++y) {
            for (uint64_t x = box.first[0]; x < box.end[0]; ++x) {
                for (const Deed& deed : items_[number_of({x, y, 0})].deeds) {
                    const bool counts = deed.kind == Deed::Kind::update ||
                                        deed.kind == (written ? Deed::Kind::write : Deed::Kind::read);
                    if (counts && !deed.is_local && deed.index >= 0 && deed.index < global_length)
                        elements.insert(deed.index);
                }
            }
        }
        return elements;
    }

private:
    size_t number_of(const Size3& item) const { return item[1] * width_ + item[0]; }

    std::set<std::pair<int, std::array<int64_t, 3>>> barriers_of(size_t item) const {
        std::set<std::pair<int, std::array<int64_t, 3>>> barriers;
        for (const Deed& deed : items_[item].deeds) {
            if (deed.kind == Deed::Kind::barrier) barriers.emplace(deed.number, deed.passes);
        }
        return barriers;
    }

    bool race(size_t one, const Deed& a, size_t other, const Deed& b) const {
        if (one == other || (a.kind == b.kind && (a.kind == Deed::Kind::read ||
                                                  (a.kind == Deed::Kind::write && a.stored == b.stored))))
            return false;
        if (one / group_size != other / group_size) return !a.is_local;
        return barriers_before_.at(&a)[a.is_local ? 1 : 0] == barriers_before_.at(&b)[a.is_local ? 1 : 0];
    }

    uint64_t width_;
    std::vector<ItemState> items_;
    std::map<const Deed*, std::array<int, 3>> barriers_before_;
};

/// How many faulty launches there were, and how many of those were named.
struct Recall {
    int faulty = 0;
    int named = 0;

    void count(bool is_faulty, bool is_named) {
        faulty += is_faulty ? 1 : 0;
        named += is_faulty && is_named ? 1 : 0;
    }
};

std::set<int64_t> elements_in(const std::vector<Range>& bytes) {
    std::set<int64_t> elements;
    for (const Range& range : bytes) {
        for (uint64_t at = range.begin / 8; at < divide_up(range.end, 8); ++at)
            elements.insert(static_cast<int64_t>(at));
    }
    return elements;
}

}  // namespace

TEST_CASE("on random kernels a direct model confirms each race, barrier, unset element and footprint") {
    const int kernels = rounds_or(200);
    KernelMaker maker(11, true);
    std::vector<Statement> bodies;
    std::string code;
    for (int i = 0; i < kernels; ++i) {
        bodies.push_back(maker.block(1 + i % 2, 0));
        code += fmt::format(
            "kernel void k{}(global long* a, global int* data, long n, global long* out) {{\nlocal long "
            "s[{}];\n"
            "long x = get_global_id(0), y = get_global_id(1), l = get_local_id(0), t = 0, v = 0;\n{}out[y * "
            "64 + x] = v;\n}}\n",
            i, local_length, bodies.back().text);
    }
    const ProgramInfo program = read_code(code);
    REQUIRE(program.kernels.size() == bodies.size());

    Recall barriers;
    Recall races;
    Recall exact_footprints;
    int unset_elements = 0;
    for (size_t i = 0; i < bodies.size(); ++i) {
        const KernelInfo& kernel = program.kernels[i];
        const NDRange range{2, {8U + 8U * maker.below(5), 1U + maker.below(3), 1}, Size3{group_size, 1, 1}};
        const int64_t n = maker.below(40);
        LaunchFacts launch{
            range, {{global_length * 8}, {4}, {{}, std::as_bytes(std::span(&n, 1))}, {global_length * 8}}};
        INFO(bodies[i].text << "n = " << n << ", range " << to_string(range.global, 2));
        const auto divergent = find_barrier_faults(kernel, launch).divergent;
        const std::vector<KernelRace> found = find_races(kernel, launch);
        const std::vector<UndefinedValue> undefined = find_undefined_values(kernel, launch);
        const uint64_t first_group = maker.below(static_cast<int>(range.global[0] / group_size));
        const ItemBox box{{first_group * group_size, 0, 0}, range.global};
        const Footprint footprint = find_footprints(kernel, launch, box)[0];

        for (const bool data : {false, true}) {
            const DirectModel model(bodies[i], range, n, data);
            const bool counts = !data && !contains(bodies[i].text, "data");
            REQUIRE(std::ranges::includes(elements_in(footprint.reads), model.touched(box, false)));
            REQUIRE(std::ranges::includes(elements_in(footprint.writes), model.touched(box, true)));
            exact_footprints.count(counts && !footprint.writes.empty(),
                                   elements_in(footprint.writes) == model.touched(box, true));
            if (divergent) REQUIRE(model.confirms(*divergent));
            barriers.count(counts && model.diverges(), divergent.has_value());
            if (model.diverges()) continue;
            for (const KernelRace& race : found) REQUIRE(model.confirms(race));
            races.count(counts && model.has_race(), !found.empty());
            for (const UndefinedValue& each : undefined)
                REQUIRE(model.confirms(std::get<UndefinedValue::UnsetElement>(each.origin)));
            unset_elements += counts && !undefined.empty() ? 1 : 0;
        }
    }
    INFO("barriers " << barriers.named << " of " << barriers.faulty << ", races " << races.named << " of "
                     << races.faulty << ", exact footprints " << exact_footprints.named << " of "
                     << exact_footprints.faulty << ", unset " << unset_elements);
    CHECK(std::min({barriers.faulty, races.faulty, exact_footprints.faulty, unset_elements}) > kernels / 20);
    CHECK(barriers.named * 20 >= barriers.faulty * 19);
    CHECK(races.named * 10 >= races.faulty * 9);
    CHECK(exact_footprints.named * 2 >= exact_footprints.faulty);
}
