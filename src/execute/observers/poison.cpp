#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "execute/observers/observers.hpp"
#include "execute/run.hpp"

namespace clpipe {
namespace {

/// Sets all the exponent bits of a half, a float and a double alike.
constexpr uint16_t poison_word = 0x7ffa;
/// For elements of an odd size, where the word would give -6 and 127.
constexpr std::byte poison_byte{0xa5};

std::vector<std::byte> poison_element(size_t size) {
    std::vector<std::byte> element(size, poison_byte);
    for (size_t at = 0; size % 2 == 0 && at < size; at += 2) std::memcpy(&element[at], &poison_word, 2);
    return element;
}

class PoisonSource : public DataSource {
public:
    explicit PoisonSource(size_t element_bytes) : element_(poison_element(element_bytes)) {}

    void produce(Range elements, std::byte* out) const override {
        for (uint64_t i = 0; i < elements.size(); ++i) out = std::copy(element_.begin(), element_.end(), out);
    }
    std::span<const std::byte> uniform_element() const override { return element_; }

private:
    std::vector<std::byte> element_;
};

class Poison : public Observer {
public:
    bool needs_serial_run() const override { return false; }

    void begin(ObservedRun& run) override {
        for (ResourceId id; id < run.pipeline().resources.size(); ++id) {
            const Resource& resource = run.pipeline().resources[id];
            if (!resource.has_init)
                run.session().fill({}, whole_view(run.pipeline(), id),
                                   PoisonSource(resource.layout.type->size));
        }
    }

    void judged(const JudgedExpect& check, ObservedRun& run) override {
        const View& view = check.expect.source;
        if (check.mismatch == nullptr || !check.comparison.first ||
            run.pipeline().resources[view.resource].has_init)
            return;
        const std::span first(check.got.element(check.comparison.first->element),
                              check.got.layout.type->size);
        if (!std::ranges::equal(first, poison_element(first.size()))) return;
        // The advice for a wrong value would lead away from a missing one.
        std::erase_if(check.mismatch->remarks,
                      [](const Remark& remark) { return remark.kind == Remark::Kind::help; });
        check.mismatch
            ->note("the first holds the pattern that marks undefined memory, so nothing has computed it")
            .help(fmt::format("check that the range and the kernel cover all of '{}', or give it an `init`",
                              run.pipeline().resources[view.slot].name.text));
    }
};

}  // namespace

std::unique_ptr<Observer> make_poison() {
    return std::make_unique<Poison>();
}

void erase_poison(const HostArray& array) {
    const std::span<std::byte> bytes = array.bytes();
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        if (std::memcmp(&bytes[at], &poison_word, 2) == 0) std::memset(&bytes[at], 0, 2);
    }
}

}  // namespace clpipe
