#include "kernel/races.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "kernel/collision.hpp"
#include "kernel/provenance.hpp"
#include "kernel/slices.hpp"
#include "kernel/witness_search.hpp"

// Chosen work-items run one after the other, and each access to shared memory is recorded with its interval:
// the last barrier before it whose flags cover that memory. Two accesses to one byte are ordered only if they
// are made by one work-item, or in one group and in different intervals. Skipped code that may hold a barrier
// starts a new interval, so doubt hides a race and never makes one up.
//
// The work-items are the likely witnesses, their neighbours, those that an `AddressModel` expects at the same
// elements, and then as much of one group as the budget allows.

namespace clpipe {
namespace {

using namespace reflection;
using Manner = AccessSite::Manner;

/// In instructions. The budgets of a thorough search grow with a work-item that is longer.
constexpr uint64_t usual_item_work = 4000;
constexpr size_t most_group_runs = 1024;
/// Where nothing depends on the groups, a few work-items in a row show all that more would.
constexpr size_t most_plain_runs = 16;
constexpr size_t most_guesses = 600;
constexpr size_t most_guessed_runs = 48;
/// How many of the writes to an element an access is compared with, at each end of their list.
constexpr ptrdiff_t most_rivals = 6;

/// Whether the outcome of an atomic or of a volatile load decides a condition inside `loop`.
bool may_wait_for_others(const KernelIr& ir, const Instruction& loop) {
    std::set<Register> polled;
    bool waits = false;
    // Twice, since a value may be tested in the next pass.
    for (int pass = 0; pass < 2; ++pass) {
        for_each_inside(*loop.control, [&](const Instruction& each) {
            const bool polls =
                each.op == Opcode::access && (ir.sites[each.detail].is_atomic() ||
                                              ir.sites[each.detail].manner == Manner::through_volatile);
            const bool depends = polled.contains(each.a) || polled.contains(each.b);
            if (each.to != no_register && (polls || depends)) polled.insert(each.to);
            waits |= each.control && depends;
        });
    }
    return waits || polled.contains(loop.a);
}

/// A lock or a flag orders work-items in a way that is not followed. Gives the first site that one may
/// protect.
uint64_t first_site_after_waiting(const KernelIr& ir) {
    uint64_t first = saturated;
    for_each_instruction(ir.code, [&](const Instruction& loop) {
        if (loop.op != Opcode::loop || first != saturated || !may_wait_for_others(ir, loop)) return;
        for_each_inside(*loop.control, [&](const Instruction& each) {
            if (each.op == Opcode::access) first = std::min(first, each.detail);
        });
    });
    return first;
}

class RaceWatcher : public ItemRunner {
public:
    RaceWatcher(const KernelIr& ir, LaunchFacts& launch)
        : ItemRunner(ir, launch,
                     {.per_item = launch.is_thorough ? 5 * usual_item_work : usual_item_work,
                      .first_passes = 2,
                      .follows_values = true}),
          provenances_(ir.registers.size()),
          is_written_(ir.objects.size()),
          stored_locally_(ir.objects.size()),
          first_protected_site_(first_site_after_waiting(ir)) {
        for (const AccessSite& site : ir.sites) {
            for (const uint32_t object : site.targets) {
                if (object != no_object && site.writes()) is_written_[memory_of(object)] = true;
            }
        }
    }

    std::vector<KernelRace> search() {
        run({});
        stretch_ = std::max<uint64_t>(work_ / usual_item_work, 1);
        extend_budget(40000);
        const std::vector<Size3> likely = run_likely_witnesses(*this);
        extend_budget(30000);
        for (const Size3& each : first_items_of_sites()) visit_neighbours(each);
        for (const Size3& each : std::span(likely).first(launch_.is_thorough ? likely.size() : 0))
            visit_neighbours(each);
        extend_budget(20000);
        visit_guesses();
        if (!launch_.is_thorough) return compare_all();
        extend_budget(40000);
        for (const Size3& each : members_of(group_of(likely.front()), range(),
                                            ir_.depends_on_groups ? most_group_runs : most_plain_runs))
            visit(each);
        return compare_all();
    }

private:
    /// Where a work-item stands among the barriers.
    struct Stage {
        /// For global and for local memory.
        std::array<uint64_t, 2> intervals{};
        /// How many barriers it has passed, whatever their flags, and the place of the last.
        uint32_t barriers = 0;
        uint32_t last_barrier = 0;
    };

    struct Record {
        uint32_t object = 0;
        uint32_t site = 0;
        /// Into `items_`.
        uint32_t item = 0;
        PassId pass = 0;
        Range bytes;
        /// Equal for accesses that can meet at all: the memory and, if it is local, the group and the
        /// interval.
        uint64_t arena = 0;
        uint64_t interval = 0;
        uint32_t barriers = 0;
        uint32_t last_barrier = 0;
        /// What a write stores.
        Datum stored;
        Provenance provenance;
    };

    struct Item {
        Size3 id{};
        Size3 group{};
    };

    uint32_t memory_of(uint32_t object) const {
        if (object >= launch_.arguments.size()) return object;
        return static_cast<uint32_t>(launch_.arguments[object].same_as.value_or(object));
    }
    bool is_local(uint32_t object) const { return ir_.objects[object].space == MemoryObject::Space::local; }
    const AccessSite& site_of(const Record& record) const { return ir_.sites[record.site]; }

    // Choosing work-items.

    void extend_budget(uint64_t work) { effort_.per_launch = work_ + work * stretch_; }

    void visit(const Size3& item) {
        if (!exhausted() && !numbers_.contains(item)) run(item);
    }

    void visit_neighbours(const Size3& item) {
        for (const Size3& each : neighbours_of(item, range())) visit(each);
    }

    std::set<Size3> first_items_of_sites() const {
        std::set<uint32_t> sites;
        std::set<Size3> items;
        for (const Record& each : records_) {
            if (sites.insert(each.site).second) items.insert(items_[each.item].id);
        }
        return items;
    }

    Position position_of(const Record& record) const {
        Position position{};
        for (size_t d = 0; d < 3; ++d) {
            position[d] = items_[record.item].id[d] % (*range().local)[d];
            position[first_group_axis + d] = items_[record.item].id[d] / (*range().local)[d];
        }
        for (PassId at = record.pass; at != 0; at = pass(at).outer) {
            std::shift_right(position.begin() + first_pass_axis, position.end(), 1);
            position[first_pass_axis] = pass(at).number;
        }
        return position;
    }

    /// One site's accesses to one object.
    struct Pattern {
        AddressModel model;
        /// The first, the lowest, the highest and the last.
        std::array<Record, 4> samples;
    };

    std::vector<Pattern> patterns() const {
        std::vector<Pattern> all;
        std::map<std::pair<uint32_t, uint32_t>, size_t> index;
        for (const Record& each : records_) {
            const auto [at, is_new] = index.try_emplace({each.site, each.object}, all.size());
            if (is_new) all.push_back({{position_of(each), each.bytes.begin}, {each, each, each, each}});
            Pattern& pattern = all[at->second];
            pattern.model.learn(position_of(each), each.bytes.begin);
            if (each.bytes.begin < pattern.samples[1].bytes.begin) pattern.samples[1] = each;
            if (each.bytes.begin > pattern.samples[2].bytes.begin) pattern.samples[2] = each;
            pattern.samples[3] = each;
        }
        return all;
    }

    void visit_guesses() {
        const std::vector<Pattern> all = patterns();
        size_t guesses = 0;
        for (const Pattern& one : all) {
            for (const Pattern& other : all) {
                const Record& a = one.samples[0];
                const Record& b = other.samples[0];
                const bool may_meet = is_local(a.object) ? a.object == b.object && a.interval == b.interval
                                                         : memory_of(a.object) == memory_of(b.object);
                if (!may_meet || !may_conflict(site_of(a), site_of(b))) continue;
                for (const Record& target : one.samples) {
                    if (++guesses > most_guesses || guessed_.size() == most_guessed_runs || exhausted())
                        return;
                    visit_guess(other, target);
                }
            }
        }
    }

    /// Runs another work-item that `pattern` expects at the bytes of `target`.
    void visit_guess(const Pattern& pattern, const Record& target) {
        const Size3& local = *range().local;
        const Item rival = items_[target.item];
        Position limit{};
        for (size_t d = 0; d < 3; ++d) {
            limit[d] = local[d] - 1;
            limit[first_group_axis + d] = is_local(target.object) ? 0 : (range().global[d] - 1) / local[d];
        }
        Size3 item{};
        const auto is_another = [&](const Position& position) {
            bool exists = true;
            for (size_t d = 0; d < 3; ++d) {
                item[d] = position[d] + (is_local(target.object) ? rival.group[d]
                                                                 : position[first_group_axis + d] * local[d]);
                exists &= item[d] < range().global[d];
            }
            return exists && item != rival.id;
        };
        const auto position =
            pattern.model.solve(Int{target.bytes.begin} + 1 - pattern.samples[0].bytes.size(),
                                target.bytes.end - 1, limit, is_another);
        if (!position) return;
        WantedPasses passes{};
        std::copy(position->begin() + first_pass_axis, position->end(), passes.begin());
        if (passes == WantedPasses{}) return visit(item);
        if (guessed_.emplace(item, passes).second) run(item, nullptr, passes);
    }

    // Recording.

    void started() override {
        const auto [entry, is_new] = numbers_.try_emplace(item(), items_.size());
        if (is_new) items_.push_back({item(), group_of(item())});
        number_ = entry->second;
        stage_ = {};
        first_record_ = records_.size();
        copies_.clear();
        std::ranges::fill(stored_locally_, 0);
    }

    Provenance provenance_of(Register at) const {
        if (!value(at).known) return provenances_[at];
        return ir_.registers[at].known ? Provenance() : Provenance::of_number(value(at).number);
    }

    void computed(const Instruction& instruction, Datum& result) override {
        Provenance& provenance = provenances_[instruction.to];
        const Opcode op = instruction.op;
        const bool is_undefined =
            is_arithmetic(op) && value(instruction.a).known && value(instruction.b).known;
        // A known value needs none, and has none left when it becomes unknown.
        if (result.known || is_undefined || op == Opcode::opaque || op == Opcode::unset ||
            op == Opcode::query) {
            provenance = Provenance::untraced();
        } else {
            provenance = op == Opcode::copy ? provenance_of(instruction.a)
                                            : provenance_of(instruction.a) + provenance_of(instruction.b);
        }
    }

    void met(const Instruction& meeting) override {
        // Only constant flags are trusted: others may differ between work-items.
        const Datum& fences = ir_.registers[meeting.a];
        const uint64_t interval = mixed(meeting.place, pass(current_pass()).key);
        if (!fences.known || (fences.number & global_fences) != 0) stage_.intervals[0] = interval;
        if (!fences.known || (fences.number & local_fence) != 0) stage_.intervals[1] = interval;
        const auto kind = static_cast<Meeting>(meeting.detail);
        if (kind == Meeting::wait_for_copies || kind == Meeting::hidden) copies_.clear();
        if (kind != Meeting::barrier) return;
        ++stage_.barriers;
        stage_.last_barrier = meeting.place;
        // A barrier does not end a copy.
        for (const Record& each : copies_) keep(each);
    }

    void skipped(const Skipped& code) override {
        const Control& control = *code.control;
        for (const Register at : control.writes) {
            if (!std::ranges::binary_search(control.accumulators, at))
                provenances_[at] = Provenance::untraced();
            provenances_[at].is_copy = false;
        }
        if (control.meetings.size() == 0) return;
        stage_.intervals.fill(mixed(mixed(pass(code.within).key, control.number), code.passes.end));
        copies_.clear();
    }

    void accessed(const Instruction& access) override {
        const AccessSite& site = ir_.sites[access.detail];
        const uint32_t object = value(access.a).object;
        const auto bytes = touched(access);
        const bool is_shared = bytes && ir_.objects[object].space != MemoryObject::Space::private_memory;
        Provenance& loaded = provenances_[access.to] = Provenance::untraced();
        if (!value(access.a).known && site.targets.size() == 1 && site.kind == AccessSite::Kind::read)
            loaded = provenance_of(access.a) + Provenance();
        if (!is_shared) return;
        const Provenance element = Provenance::of_element(memory_of(object), bytes->begin);
        const Provenance stored = provenance_of(access.b);
        if (!site.is_atomic()) loaded = {element.digest, stored_locally_[object], true, true};
        if (site.writes() && is_local(object) && stored.traced)
            stored_locally_[object] += stored.digest + stored.of_group;

        const bool puts_back =
            site.kind == AccessSite::Kind::write && stored.is_copy && stored.digest == element.digest;
        if (!is_written_[memory_of(object)] || site.manner == Manner::sparse ||
            access.detail >= first_protected_site_ || puts_back)
            return;
        if (const Record* own = site.writes() ? nullptr : just_stored(object, *bytes)) {
            if (site.manner == Manner::plain) loaded = own->provenance;
            return;
        }
        const Record record{.object = object,
                            .site = static_cast<uint32_t>(access.detail),
                            .item = number_,
                            .pass = current_pass(),
                            .bytes = *bytes,
                            .stored = value(access.b),
                            .provenance = stored};
        keep(record);
        if (site.manner == Manner::group_copy) copies_.push_back(record);
    }

    /// The running work-item's latest plain store to those bytes, if it is recent and no barrier lies
    /// between. Then another's write of the same value changes nothing, and one of another value is a race of
    /// two writes.
    const Record* just_stored(uint32_t object, const Range& bytes) const {
        const Record* store = nullptr;
        for (const Record& each :
             std::span(records_).last(std::min<size_t>(records_.size() - first_record_, 16))) {
            if (each.object != object || each.bytes != bytes) continue;
            if (each.barriers != stage_.barriers) return nullptr;
            if (site_of(each).kind == AccessSite::Kind::write && site_of(each).manner != Manner::group_copy)
                store = &each;
        }
        return store;
    }

    void keep(Record record) {
        const Size3& group = items_[number_].group;
        const bool local = is_local(record.object);
        record.interval = stage_.intervals[local ? 1 : 0];
        record.arena = memory_of(record.object);
        if (local)
            record.arena =
                mixed(mixed(mixed(mixed(record.arena, group[0]), group[1]), group[2]), record.interval);
        record.barriers = stage_.barriers;
        record.last_barrier = stage_.last_barrier;
        records_.push_back(record);
        work_ += 8;
    }

    // Comparing.

    static bool may_conflict(const AccessSite& a, const AccessSite& b) {
        if ((!a.writes() && !b.writes()) || (a.is_atomic() && b.is_atomic())) return false;
        // Before OpenCL 2.0, this is how an atomic load is written.
        const auto is_atomic_load = [](const AccessSite& load, const AccessSite& atomic) {
            return !load.writes() && (atomic.manner == Manner::compare_exchange ||
                                      (atomic.is_atomic() && load.manner == Manner::through_volatile));
        };
        return !is_atomic_load(a, b) && !is_atomic_load(b, a);
    }

    bool in_one_group(const Record& a, const Record& b) const {
        return items_[a.item].group == items_[b.item].group;
    }

    bool store_different_values(const Record& a, const Record& b) const {
        if (a.stored.known && b.stored.known) {
            const uint64_t first = std::max(a.bytes.begin, b.bytes.begin);
            const auto shared = [&](const Record& each) {
                const auto bits = static_cast<uint8_t>(8 * (std::min(a.bytes.end, b.bytes.end) - first));
                return wrapped(each.stored.number >> 8 * (first - each.bytes.begin), {bits, false});
            };
            return std::max(a.bytes.size(), b.bytes.size()) <= sizeof(int64_t) && shared(a) != shared(b);
        }
        if (!a.provenance.traced || !b.provenance.traced) return false;
        if (a.stored.known || b.stored.known) return (a.stored.known ? b : a).provenance.digest != 0;
        // Vectors that overlap in part may well hold the same values there.
        if (a.bytes != b.bytes) return false;
        const Position one = position_of(a);
        const bool same_local_id =
            std::equal(one.begin(), one.begin() + first_group_axis, position_of(b).begin());
        return a.provenance.digest != b.provenance.digest ||
               (same_local_id && a.provenance.of_group != b.provenance.of_group);
    }

    bool conflict(const Record& write, const Record& other) const {
        const AccessSite& a = site_of(write);
        const AccessSite& b = site_of(other);
        if (write.item == other.item || !write.bytes.overlaps(other.bytes) || !may_conflict(a, b))
            return false;
        if (in_one_group(write, other) &&
            (write.interval != other.interval || (a.manner == Manner::group_copy && &a == &b)))
            return false;
        return a.reads() || b.reads() || store_different_values(write, other);
    }

    /// Whether `own` gives the group of `read` the value that `foreign` stores, as when each group fills one
    /// table.
    bool makes_harmless(const Record& own, const Record& foreign, const Record& read) const {
        return !site_of(read).writes() && !site_of(own).reads() && !site_of(foreign).reads() &&
               own.bytes == foreign.bytes && in_one_group(own, read) && own.barriers < read.barriers &&
               !in_one_group(foreign, read) && !store_different_values(own, foreign);
    }

    /// A race between groups comes first, since no barrier would cure it. Then comes the earliest in the
    /// source.
    auto rank(const Record& a, const Record& b) const {
        return std::tuple(in_one_group(a, b), std::max(a.site, b.site), std::min(a.site, b.site),
                          std::max(items_[a.item].id, items_[b.item].id), a.bytes.begin);
    }

    std::vector<KernelRace> compare_all() const {
        const auto key = [](const Record* each) { return std::pair(each->arena, each->bytes.begin); };
        std::vector<const Record*> writes;
        std::map<uint32_t, uint64_t> widest;
        for (const Record& each : records_) {
            if (!site_of(each).writes()) continue;
            writes.push_back(&each);
            widest[memory_of(each.object)] = std::max(widest[memory_of(each.object)], each.bytes.size());
        }
        std::ranges::stable_sort(writes, {}, key);
        std::map<uint32_t, std::pair<const Record*, const Record*>> best;
        for (const Record& each : records_) {
            const uint64_t from =
                each.bytes.begin + 1 - std::min(widest[memory_of(each.object)], each.bytes.begin + 1);
            const auto first = std::ranges::lower_bound(writes, std::pair(each.arena, from), {}, key);
            const auto end =
                std::ranges::lower_bound(first, writes.end(), std::pair(each.arena, each.bytes.end), {}, key);
            for (auto at = first; at < end; ++at) {
                if (at - first == most_rivals) at = std::max(at, end - most_rivals);
                const Record& write = **at;
                if (!conflict(write, each)) continue;
                auto& [a, b] = best[memory_of(each.object)];
                if (a != nullptr && rank(*a, *b) <= rank(write, each)) continue;
                const auto excuses = [&](const Record* own) { return makes_harmless(*own, write, each); };
                if (std::any_of(first, first + std::min<ptrdiff_t>(end - first, 256), excuses)) break;
                a = &write;
                b = &each;
            }
        }
        std::vector<KernelRace> races;
        for (const auto& [memory, pair] : best) {
            if (pair.first != nullptr) races.push_back(explain(*pair.first, *pair.second));
        }
        return races;
    }

    KernelRace explain(const Record& write, const Record& other) const {
        const auto side = [&](const Record& each) {
            const AccessSite& site = site_of(each);
            return KernelRace::Side{describe(witness(items_[each.item].id, each.pass), site, each.object,
                                             std::max(write.bytes.begin, other.bytes.begin)),
                                    site.reads() && site.writes(), site.is_atomic()};
        };
        KernelRace race{side(write), side(other), is_local(write.object), in_one_group(write, other),
                        range().local == range().global};
        const bool write_is_first = write.site < other.site;
        race.lacks_wait = site_of(write_is_first ? write : other).manner == Manner::group_copy &&
                          write.site != other.site && race.in_one_group;
        race.both_change_it = !race.second.writes && std::ranges::any_of(records_, [&](const Record& each) {
            return each.item == other.item && each.site == write.site && each.bytes == write.bytes;
        });
        if (write.barriers != other.barriers)
            race.barrier = ir_.places[(write.barriers > other.barriers ? write : other).last_barrier].span;
        return race;
    }

    std::vector<Provenance> provenances_;
    /// By memory: some site may write it, so its reads matter.
    std::vector<bool> is_written_;
    /// By local array: the digest of what the running work-item has stored there.
    std::vector<uint64_t> stored_locally_;
    uint64_t first_protected_site_;
    uint64_t stretch_ = 1;
    std::vector<Item> items_;
    std::map<Size3, uint32_t> numbers_;
    std::set<std::pair<Size3, WantedPasses>> guessed_;
    std::vector<Record> records_;
    /// Of the running work-item.
    uint32_t number_ = 0;
    size_t first_record_ = 0;
    Stage stage_;
    /// The accesses of the asynchronous copies that it has not waited for.
    std::vector<Record> copies_;
};

}  // namespace

std::vector<KernelRace> find_races(const KernelInfo& kernel, LaunchFacts& launch) {
    if (volume(launch.range.global) < 2) return {};
    return RaceWatcher(kernel.code->get(Slice::sharing), launch).search();
}

}  // namespace clpipe
