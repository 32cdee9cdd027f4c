#include "execute/observers/poison.hpp"

#include <algorithm>
#include <cstring>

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

}  // namespace

bool is_poisoned(const Run& run, const Resource& resource) {
    // Without poison, the search for NaN would find whatever the memory held before.
    return (run.options.poison || run.options.check_nan) && !resource.has_init;
}

void write_poison(Transfers& transfers, const View& target, const Type& element) {
    transfers.fill(target, PoisonSource(element->size));
}

bool is_poison(std::span<const std::byte> element) {
    return std::ranges::equal(element, poison_element(element.size()));
}

void erase_poison(const HostArray& array) {
    const std::span<std::byte> bytes = array.bytes();
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        if (std::memcmp(&bytes[at], &poison_word, 2) == 0) std::memset(&bytes[at], 0, 2);
    }
}

}  // namespace clpipe
