#include "kernel/undefined.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernel/slices.hpp"
#include "kernel/witness_search.hpp"

// Whether an element of local memory is set depends on the other work-items, and those run one after the
// other here. So a run only writes down events: where each doubtful value comes from, what it is mixed with,
// and where it goes. A replay then takes the events of the whole group from barrier to barrier, and keeps for
// each byte of local memory the event that makes it undefined.

namespace clpipe {
namespace {

using namespace reflection;
using Space = MemoryObject::Space;

/// Larger ones are taken to be set.
constexpr uint64_t most_private_bytes = 4096;
constexpr uint64_t most_local_bytes = 1 << 18;
constexpr uint64_t work_per_group = 300'000;
constexpr size_t most_group_members = 1024;

/// 0 stands for a value that is certainly not in doubt.
using EventId = uint32_t;

struct Event {
    enum class Kind : uint8_t {
        /// These give a value.
        origin,
        local_load,
        from_any,
        from_both,
        /// These take the value `a`. An update leaves an undefined element undefined.
        local_store,
        local_update,
        use,
        /// It may have set any part of the object.
        unseen_store,
        meeting,
    };

    Kind kind = Kind::origin;
    UndefinedValue::Use use = UndefinedValue::Use::stored;
    EventId a = 0;
    EventId b = 0;
    uint32_t object = no_object;
    uint32_t pass = 0;
    const Instruction* by = nullptr;
    /// For a meeting, `begin` is equal in the work-items that meet.
    Range bytes;
};

struct ItemEvents {
    Size3 item{};
    EventId begin = 0;
    EventId end = 0;
};

/// An undefined value in use.
struct Verdict {
    EventId origin = 0;
    EventId use = 0;
    bool others_are_set = false;
};

class Replay {
public:
    /// Unless `items` are a whole group, local memory counts as set.
    Replay(const std::vector<Event>& events, std::vector<ItemEvents> items, bool is_group)
        : events_(events),
          items_(std::move(items)),
          is_group_(is_group),
          first_(items_.front().begin),
          origins_(items_.back().end - first_) {}

    /// The first use that goes back to each instruction.
    std::vector<Verdict> run() {
        do {
            ++round_;
            for (uint32_t i = 0; is_group_ && i < items_.size(); ++i) announce_stores(i);
            for (uint32_t i = 0; i < items_.size(); ++i) advance(i);
        } while (pass_meeting());
        return std::move(verdicts_);
    }

private:
    static constexpr uint32_t several = UINT32_MAX;
    static constexpr EventId never_set = UINT32_MAX;

    struct Byte {
        EventId origin = never_set;
        /// The last round in which it is stored to, and by whom.
        uint32_t round = 0;
        uint32_t writer = 0;
    };

    struct Memory {
        std::vector<Byte> bytes;
        /// For those beyond `bytes`.
        Byte rest;
        uint32_t round_of_unseen_store = 0;
        bool is_stored_to = false;
    };

    std::span<Byte> bytes_of(const Event& event) {
        Memory& memory = memories_[event.object];
        if (memory.bytes.size() < event.bytes.end) memory.bytes.resize(event.bytes.end, memory.rest);
        return std::span(memory.bytes).subspan(event.bytes.begin, event.bytes.size());
    }

    bool ends_round(const ItemEvents& item, EventId at) const {
        return at == item.end || events_[at].kind == Event::Kind::meeting;
    }

    /// Nothing orders work-items within a round, so what another stores in it may be there already.
    void announce_stores(uint32_t item) {
        for (EventId at = items_[item].begin; !ends_round(items_[item], at); ++at) {
            const Event& event = events_[at];
            if (event.kind == Event::Kind::unseen_store) {
                memories_[event.object] = {{}, {0}, round_, true};
            } else if (event.kind == Event::Kind::local_store) {
                for (Byte& byte : bytes_of(event))
                    byte = {byte.origin, round_,
                            byte.round == round_ && byte.writer != item ? several : item};
            }
        }
    }

    EventId origin_of(EventId value) const { return value == 0 ? 0 : origins_[value - first_]; }

    EventId load(EventId at, uint32_t item) {
        EventId origin = 0;
        for (const Byte& byte : bytes_of(events_[at])) {
            if (byte.origin == 0 || (byte.round == round_ && byte.writer != item)) return 0;
            origin = byte.origin;
        }
        return origin == never_set ? at : origin;
    }

    void store(const Event& event) {
        Memory& memory = memories_[event.object];
        if (memory.round_of_unseen_store == round_) return;
        memory.is_stored_to |= event.kind == Event::Kind::local_store;
        for (Byte& byte : bytes_of(event)) {
            if (event.kind == Event::Kind::local_store || origin_of(event.a) != 0)
                byte.origin = origin_of(event.a);
        }
    }

    void advance(uint32_t item) {
        for (EventId& at = items_[item].begin; !ends_round(items_[item], at); ++at) {
            const Event& event = events_[at];
            const EventId a = origin_of(event.a);
            const EventId b = origin_of(event.b);
            EventId& origin = origins_[at - first_];
            switch (event.kind) {
                case Event::Kind::origin: origin = at; break;
                case Event::Kind::local_load: origin = is_group_ ? load(at, item) : 0; break;
                case Event::Kind::from_any: origin = a != 0 ? a : b; break;
                case Event::Kind::from_both: origin = b != 0 ? a : 0; break;
                case Event::Kind::local_store:
                case Event::Kind::local_update:
                    if (is_group_) store(event);
                    break;
                case Event::Kind::use:
                    if (a != 0 && blamed_.insert(events_[a].by).second)
                        verdicts_.push_back({a, at, memories_[events_[a].object].is_stored_to});
                    break;
                case Event::Kind::unseen_store:
                case Event::Kind::meeting: break;
            }
        }
    }

    /// False at the end, and where the work-items do not all wait at the same place.
    bool pass_meeting() {
        if (items_.front().begin == items_.front().end) return false;
        const Range place = events_[items_.front().begin].bytes;
        return std::ranges::all_of(items_, [&](ItemEvents& item) {
            return item.begin < item.end && events_[item.begin++].bytes == place;
        });
    }

    const std::vector<Event>& events_;
    /// Each `begin` moves on as its events are replayed.
    std::vector<ItemEvents> items_;
    bool is_group_;
    EventId first_;
    /// For each event that gives a value: what makes it undefined, or 0.
    std::vector<EventId> origins_;
    std::map<uint32_t, Memory> memories_;
    uint32_t round_ = 0;
    std::set<const Instruction*> blamed_;
    std::vector<Verdict> verdicts_;
};

class ValueWatcher : public ItemRunner {
public:
    ValueWatcher(const KernelIr& ir, LaunchFacts& launch)
        : ItemRunner(ir, launch, {.per_launch = 40000, .follows_values = true}),
          doubts_(ir.registers.size()) {}

    std::vector<UndefinedValue> search() {
        std::vector<Size3> likely = run_likely_witnesses(*this);
        if (!loads_local_memory_ || !launch_.is_thorough) return found_;
        // The edge of the data lies in the last group, or where a guard changes its outcome.
        std::ranges::sort(likely);
        Size3 last{};
        for (size_t d = 0; d < 3; ++d) last[d] = range().global[d] - 1;
        std::vector<Size3> groups{group_of(last)};
        for (const Size3& each : likely) {
            if (std::ranges::count(groups, group_of(each)) == 0) groups.push_back(group_of(each));
        }
        in_group_ = true;
        const uint64_t start = work_;
        for (size_t i = 0; i < groups.size() && (i < 2 || work_ - start < work_per_group / 3); ++i)
            run_group(groups[i]);
        return found_;
    }

private:
    void run_group(const Size3& first) {
        const std::vector<Size3> members = members_of(first, range(), most_group_members + 1);
        effort_.per_item = work_per_group / members.size();
        effort_.per_launch = work_ + 2 * work_per_group;
        for (size_t i = 0; i < members.size() && members.size() <= most_group_members && !exhausted(); ++i)
            run(members[i]);
        const bool is_whole = items_.size() == members.size();
        launch_.cut_short |= !is_whole;
        replay(is_whole);
    }

    void replay(bool is_group) {
        if (items_.empty()) return;
        for (const Verdict& verdict : Replay(events_, items_, is_group).run()) {
            const Event& origin = events_[verdict.origin];
            const bool is_local = origin.kind == Event::Kind::local_load;
            if (kinds_found_.emplace(is_local, is_division(origin.by->op)).second)
                found_.push_back(explain(verdict));
        }
        events_.resize(1);
        items_.clear();
    }

    Witness witness_of(EventId event) const {
        return witness(std::ranges::upper_bound(items_, event, {}, &ItemEvents::end)->item,
                       events_[event].pass);
    }

    UndefinedValue explain(const Verdict& verdict) const {
        const Event& origin = events_[verdict.origin];
        const Event& use = events_[verdict.use];
        const Name& place = ir_.places[origin.by->place];
        UndefinedValue found{
            UndefinedValue::UnsetVariable{place}, use.use,
            use.by->control ? ir_.places[use.by->place].span : ir_.sites[use.by->detail].span,
            witness_of(verdict.use)};
        if (is_division(origin.by->op))
            found.origin = UndefinedValue::DivisionByZero{witness_of(verdict.origin), place};
        if (origin.by->op == Opcode::access) {
            const MemoryObject& object = ir_.objects[origin.object];
            found.origin = UndefinedValue::UnsetElement{
                describe(witness_of(verdict.origin), ir_.sites[origin.by->detail], origin.object,
                         origin.bytes.begin),
                object.span, object.space == Space::local, verdict.others_are_set};
        }
        return found;
    }

    EventId add(Event event) {
        event.pass = current_pass();
        events_.push_back(event);
        ++work_;
        return static_cast<EventId>(events_.size() - 1);
    }

    EventId from_any(EventId a, EventId b) {
        return a == 0 || a == b ? b : b == 0 ? a : add({.kind = Event::Kind::from_any, .a = a, .b = b});
    }

    EventId from_both(EventId a, EventId b) {
        return a == 0 || b == 0 ? 0 : a == b ? a : add({.kind = Event::Kind::from_both, .a = a, .b = b});
    }

    void use(UndefinedValue::Use how, Register at, const Instruction& by) {
        if (doubts_[at] != 0) add({.kind = Event::Kind::use, .use = how, .a = doubts_[at], .by = &by});
    }

    bool is_followed(uint32_t object) const {
        if (object == no_object) return false;
        const MemoryObject& memory = ir_.objects[object];
        return memory.starts_unset && !memory.escapes &&
               bytes_of(object) <= (memory.space == Space::local ? most_local_bytes : most_private_bytes);
    }

    void started() override {
        std::ranges::fill(doubts_, 0);
        private_bytes_.clear();
        items_.push_back({item(), static_cast<EventId>(events_.size())});
    }

    void finished() override {
        items_.back().end = static_cast<EventId>(events_.size());
        if (!in_group_) replay(false);
    }

    void computed(const Instruction& instruction, Datum& /*result*/) override {
        const auto is_zero = [&](Register at) { return value(at).known && !value(at).is_true(); };
        const Opcode op = instruction.op;
        const EventId a = doubts_[instruction.a];
        const EventId b = doubts_[instruction.b];
        EventId& doubt = doubts_[instruction.to];
        if (op == Opcode::unset || (is_division(op) && is_zero(instruction.b))) {
            doubt = add({.by = &instruction});
        } else if (op == Opcode::either) {
            doubt = from_both(a, b);
        } else {
            const bool cancels = (op == Opcode::multiply || op == Opcode::bit_and) &&
                                 (is_zero(instruction.a) || is_zero(instruction.b));
            doubt = op == Opcode::opaque || cancels ? 0 : from_any(a, b);
        }
    }

    void tested(const Instruction& control) override {
        use(UndefinedValue::Use::condition, control.a, control);
    }

    void met(const Instruction& meeting) override { meet(mixed(meeting.place, pass(current_pass()).key)); }

    void meet(uint64_t key) { add({.kind = Event::Kind::meeting, .bytes = {key, key}}); }

    void skipped(const Skipped& code) override {
        const Control& control = *code.control;
        for (const Register at : control.writes) {
            if (!std::ranges::binary_search(control.accumulators, at)) doubts_[at] = 0;
        }
        for (const uint32_t object : control.overwrites) assume_set(object);
        if (control.meetings.size() > 0)
            meet(mixed(mixed(pass(code.within).key, control.number), code.passes.end));
    }

    void assume_set(uint32_t object) {
        if (!is_followed(object)) return;
        if (ir_.objects[object].space == Space::local) {
            add({.kind = Event::Kind::unseen_store, .object = object});
        } else {
            private_bytes_[object].assign(bytes_of(object), 0);
        }
    }

    void accessed(const Instruction& access) override {
        const AccessSite& site = ir_.sites[access.detail];
        const uint32_t object = value(access.a).object;
        use(UndefinedValue::Use::address, access.a, access);
        doubts_[access.to] = 0;
        const auto is_result = [&](uint32_t target) {
            return target != no_object && ir_.objects[target].space == Space::global;
        };
        const bool is_known = value(access.a).known;
        if (site.writes() &&
            (is_known ? is_result(object) : site.targets.size() == 1 && is_result(site.targets[0])))
            use(UndefinedValue::Use::stored, access.b, access);
        const auto bytes = touched(access);
        if (!bytes) {
            if (site.overwrites())
                std::ranges::for_each(site.targets, [&](uint32_t target) { assume_set(target); });
        } else if (is_followed(object)) {
            const Event event{.object = object, .by = &access, .bytes = *bytes};
            ir_.objects[object].space == Space::local ? access_local(site, event)
                                                      : access_private(site, event);
        }
    }

    /// A store to some lanes makes none of the bytes around them undefined.
    EventId stored_by(const AccessSite& site, const Instruction& access) const {
        return site.writes() && site.manner != AccessSite::Manner::sparse ? doubts_[access.b] : 0;
    }

    void access_local(const AccessSite& site, Event event) {
        if (site.reads()) {
            event.kind = Event::Kind::local_load;
            doubts_[event.by->to] = add(event);
            loads_local_memory_ = true;
        }
        if (!site.writes()) return;
        event.kind = site.overwrites() ? Event::Kind::local_store : Event::Kind::local_update;
        event.a = site.overwrites() ? stored_by(site, *event.by)
                                    : from_any(doubts_[event.by->to], stored_by(site, *event.by));
        add(event);
    }

    void access_private(const AccessSite& site, const Event& event) {
        constexpr EventId never_set = UINT32_MAX;
        std::vector<EventId>& all =
            private_bytes_.try_emplace(event.object, bytes_of(event.object), never_set).first->second;
        const auto bytes = std::span(all).subspan(event.bytes.begin, event.bytes.size());
        EventId loaded = 0;
        if (site.reads() && std::ranges::count(bytes, 0U) == 0) {
            const auto doubt_of = [&](EventId byte) { return byte == never_set ? add(event) : byte; };
            loaded = doubt_of(bytes.front());
            for (size_t i = 1; i < bytes.size(); ++i) {
                if (bytes[i] != bytes[i - 1]) loaded = from_both(loaded, doubt_of(bytes[i]));
            }
        }
        doubts_[event.by->to] = loaded;
        if (site.writes()) std::ranges::fill(bytes, from_any(loaded, stored_by(site, *event.by)));
    }

    /// For each register, the event that gave its value.
    std::vector<EventId> doubts_;
    /// The same for each byte of a private array.
    std::map<uint32_t, std::vector<EventId>> private_bytes_;
    std::vector<Event> events_{Event{}};
    std::vector<ItemEvents> items_;
    bool in_group_ = false;
    bool loads_local_memory_ = false;
    std::set<std::pair<bool, bool>> kinds_found_;
    std::vector<UndefinedValue> found_;
};

}  // namespace

std::vector<UndefinedValue> find_undefined_values(const KernelInfo& kernel, LaunchFacts& launch) {
    const KernelIr& ir = kernel.code->get(Slice::values);
    bool has_origin = std::ranges::any_of(ir.objects, &MemoryObject::starts_unset);
    for_each_instruction(ir.code, [&](const Instruction& each) {
        has_origin |= each.op == Opcode::unset || (is_division(each.op) && !ir.registers[each.b].is_true());
    });
    return has_origin ? ValueWatcher(ir, launch).search() : std::vector<UndefinedValue>();
}

}  // namespace clpipe
