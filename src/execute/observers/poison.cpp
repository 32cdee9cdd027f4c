#include "execute/observers/poison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// Sets all the exponent bits of a half, a float and a double alike.
constexpr uint16_t poison_word = 0x7ffa;
/// For elements of an odd size, where the word would give -6 and 127.
constexpr uint8_t poison_byte = 0xa5;
/// The second run repeats one of these bytes, and neighbouring resources get different ones.
constexpr uint8_t lowest_second_byte = 0x41;
constexpr uint8_t second_bytes = 15;
/// Added for integers whose first pattern is positive, so that a test of the sign gives another result.
constexpr uint8_t sign_bit = 0x80;

std::vector<std::byte> poison_element(size_t size) {
    std::vector<std::byte> element(size, std::byte{poison_byte});
    for (size_t at = 0; size % 2 == 0 && at < size; at += 2) std::memcpy(&element[at], &poison_word, 2);
    return element;
}

class PoisonSource : public DataSource {
public:
    explicit PoisonSource(std::vector<std::byte> element) : element_(std::move(element)) {}

    void produce(Range elements, std::byte* out) const override {
        for (uint64_t i = 0; i < elements.size(); ++i) out = std::copy(element_.begin(), element_.end(), out);
    }
    std::span<const std::byte> uniform_element() const override { return element_; }

private:
    std::vector<std::byte> element_;
};

/// Recognises the patterns in one scalar of each element.
class PoisonTest {
public:
    explicit PoisonTest(const Member& leaf)
        : offset_(leaf.offset), size_(leaf.type->size), mask_(~uint64_t{0} >> (64 - 8 * size_)) {
        if (is_floating(leaf.type->scalar))
            infinity_ = size_ == 2 ? 0x7c00 : size_ == 4 ? 0x7f800000 : uint64_t{0x7ff} << 52;
    }

    /// A copy may have brought the pattern of another type, and arithmetic on poison gives any NaN.
    bool is_suspect(const std::byte* element) const {
        constexpr uint64_t words = poison_word * uint64_t{0x0001000100010001};
        const uint64_t bits = bits_of(element);
        return bits == repeated(poison_byte) || bits == (words & mask_) ||
               bits == (std::rotl(words, 8) & mask_) || (infinity_ != 0 && (bits & mask_ >> 1) > infinity_);
    }

    /// For a scalar that was suspect in the first run.
    bool follows_pattern(const std::byte* element) const {
        if (infinity_ != 0) return !is_suspect(element);
        const auto low = static_cast<uint8_t>(bits_of(element));
        const int rank = (low & ~sign_bit) - lowest_second_byte;
        return rank >= 0 && rank < second_bytes && bits_of(element) == repeated(low);
    }

private:
    uint64_t repeated(uint8_t byte) const { return byte * uint64_t{0x0101010101010101} & mask_; }

    template <typename Bits>
    uint64_t load_as(const std::byte* element) const {
        Bits bits = 0;
        std::memcpy(&bits, element + offset_, sizeof bits);
        return bits;
    }

    uint64_t bits_of(const std::byte* element) const {
        if (size_ <= 2) return size_ == 1 ? load_as<uint8_t>(element) : load_as<uint16_t>(element);
        return size_ == 4 ? load_as<uint32_t>(element) : load_as<uint64_t>(element);
    }

    uint64_t offset_;
    uint64_t size_;
    uint64_t mask_;
    /// 0 for an integer.
    uint64_t infinity_ = 0;
};

/// As `Doubt::suspects`.
std::vector<bool> find_suspects(const HostArray& array) {
    const std::vector<Member> leaves = leaves_of(array.layout.type);
    const std::vector<PoisonTest> tests(leaves.begin(), leaves.end());
    const uint64_t count = array.layout.count();
    std::vector<bool> suspects;
    for (uint64_t element = 0; element < count; ++element) {
        for (size_t leaf = 0; leaf < tests.size(); ++leaf) {
            if (!tests[leaf].is_suspect(array.element(element))) continue;
            suspects.resize(count * tests.size());
            suspects[element * tests.size() + leaf] = true;
        }
    }
    return suspects;
}

std::string cover_advice(const View& view, const Pipeline& pipeline) {
    return fmt::format("check that the range and the kernel cover all of '{}', or give it an `init`",
                       pipeline.resources[view.slot].name.text);
}

void explain_mismatch(const JudgedExpect& check, const Pipeline& pipeline) {
    const View& view = check.expect.source;
    if (!check.comparison->first || pipeline.resources[view.resource].has_init) return;
    const std::span first(check.got.element(check.comparison->first->element), check.got.layout.type->size);
    if (!std::ranges::equal(first, poison_element(first.size()))) return;
    // The advice for a wrong value would lead away from a missing one.
    std::erase_if(check.mismatch->remarks,
                  [](const Remark& remark) { return remark.kind == Remark::Kind::help; });
    check.mismatch
        ->note("the first holds the pattern that marks undefined memory, so nothing has computed it")
        .help(cover_advice(view, pipeline));
}

Diagnostic depends_on_undefined(const Span& span, const std::string& subject) {
    return error("undefined-result", span, subject + " depends on memory that nothing has written")
        .note("a second run, with another pattern in undefined memory, gave another result")
        .help(
            "give an `init` to each buffer that a step reads before it is written; if the results vary by "
            "themselves, allow for that")
        .exits(ExitStatus::wrong_result);
}

}  // namespace

void Poison::begin(ObservedRun& run) {
    const Pipeline& pipeline = run.pipeline();
    keeps_doubts_ = keeps_doubts_ && !std::ranges::all_of(pipeline.resources, &Resource::has_init);
    for (ResourceId id; id < pipeline.resources.size(); ++id) {
        if (!pipeline.resources[id].has_init && !pipeline.resources[id].over) discarded(id, run);
    }
}

void Poison::discarded(ResourceId resource, ObservedRun& run) {
    const TypeInfo& type = *run.pipeline().resources[resource].layout.type;
    const size_t size = type.size;
    const bool is_negative = type.is_numeric() && !is_floating(type.scalar) && size_of(type.scalar) > 1;
    const auto second =
        static_cast<std::byte>(lowest_second_byte + resource % second_bytes + (is_negative ? sign_bit : 0));
    run.session().fill({}, whole_view(run.pipeline(), resource),
                       PoisonSource(is_second_run_ ? std::vector(size, second) : poison_element(size)));
}

void Poison::judged(const JudgedExpect& check, ObservedRun& run) {
    const StepId step = check.origin.step->id;
    const std::pair key(step, counts_[step]++);
    if (is_second_run_) {
        if (const auto doubt = doubts_.extract(key)) resolve(doubt.mapped(), check, run.pipeline());
        // Only a failure ends a run, and nobody reads this one.
        if (!has_doubts()) fail({});
    } else if (check.mismatch != nullptr) {
        explain_mismatch(check, run.pipeline());
    } else if (keeps_doubts_) {
        Doubt doubt{find_suspects(check.got)};
        // An integer that is computed from poison looks like any other, and a golden would keep it for good.
        if (check.comparison == nullptr) {
            doubt.golden = HostArray::allocate(check.got.layout);
            std::ranges::copy(check.got.bytes(), doubt.golden->data());
        }
        if (doubt.golden || !doubt.suspects.empty()) doubts_.emplace(key, std::move(doubt));
    }
}

void Poison::fetched(const Step& step, const HostArray& data) {
    if (!keeps_doubts_ || is_second_run_ || !std::holds_alternative<AssertDecl>(step.action)) return;
    if (!doubted_assertions_.contains(step.id) && !find_suspects(data).empty())
        doubted_assertions_.insert(step.id);
}

void Poison::change_pattern() {
    is_second_run_ = true;
    counts_.clear();
}

void Poison::resolve(const Doubt& doubt, const JudgedExpect& check, const Pipeline& pipeline) {
    const HostArray& got = check.got;
    const View& view = check.expect.source;
    const std::vector<Member> leaves = leaves_of(got.layout.type);
    const std::vector<PoisonTest> tests(leaves.begin(), leaves.end());
    // Device data may decide the length of a slice. And real data that has only changed places, as after
    // atomic_inc, looks like poison as often as before.
    const bool has_suspects =
        doubt.suspects.size() == got.layout.count() * leaves.size() &&
        std::ranges::count(find_suspects(got), true) < std::ranges::count(doubt.suspects, true);
    uint64_t undefined = 0;
    std::string first;
    for (uint64_t element = 0, count = has_suspects ? got.layout.count() : 0; element < count; ++element) {
        for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
            if (!doubt.suspects[element * leaves.size() + leaf] ||
                !tests[leaf].follows_pattern(got.element(element)))
                continue;
            if (undefined++ == 0)
                first = element_name(view, element, pipeline) + (view.member ? view.member->path : "") +
                        leaves[leaf].path;
            break;
        }
    }
    const std::string name = "'" + to_string(view, pipeline) + "'";
    const auto has_changed = [&] {
        if (!doubt.golden) return check.mismatch != nullptr;
        return doubt.golden->layout.shape != got.layout.shape ||
               !compare(got, *array_source(*doubt.golden), check.expect.tolerance).passed;
    };
    Diagnostic found;
    if (undefined > (doubt.golden ? 0 : check.expect.tolerance.mismatches)) {
        found = error("undefined-result", {},
                      fmt::format("{} holds undefined memory in {} of its {}, first at {}", name, undefined,
                                  counted(got.layout.count(), "element"), first))
                    .note(
                        "nothing has written there, or what was written came from memory that nothing has "
                        "written")
                    .help(cover_advice(view, pipeline))
                    .exits(ExitStatus::wrong_result);
    } else if (has_changed()) {
        found = depends_on_undefined({}, doubt.golden ? name : "the check of " + name);
    } else {
        return;
    }
    confirmed_.emplace_back(check.origin.step, check.origin.locate(found));
}

uint64_t Poison::report(const Pipeline& pipeline, const Diagnostics& second, Diagnostics& diagnostics) const {
    for (const auto& [step, found] : confirmed_) diagnostics.insist(found, step->allow);
    uint64_t failed = confirmed_.size();
    for (const StepId id : doubted_assertions_) {
        const Step& step = pipeline.steps[id];
        const Span& condition = std::get<AssertDecl>(step.action).condition->span;
        const auto is_its_failure = [&](const Diagnostic& each) {
            return each.span == condition && each.status == ExitStatus::wrong_result;
        };
        if (std::ranges::none_of(second.all(), is_its_failure)) continue;
        diagnostics.insist(depends_on_undefined(condition, "this assertion"), step.allow);
        ++failed;
    }
    if (failed > 0 || doubts_.empty()) return failed;
    const Step& unreached = pipeline.steps[doubts_.begin()->first.first];
    const auto ending = std::ranges::find(second.all(), Severity::error, &Diagnostic::severity);
    if (ending == second.all().end()) {
        diagnostics.not_checked(
            fmt::format("undefined memory in {}: a second run took another course", step_phrase(unreached)));
        return 0;
    }
    diagnostics.add(
        Diagnostic(*ending).note("this was in a second run, with another pattern in undefined memory"));
    return 1;
}

void erase_poison(const HostArray& array) {
    const std::span<std::byte> bytes = array.bytes();
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        if (std::memcmp(&bytes[at], &poison_word, 2) == 0) std::memset(&bytes[at], 0, 2);
    }
}

}  // namespace clpipe
