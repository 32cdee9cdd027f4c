#include <cstring>

#include "data/compare.hpp"
#include "data/forms/forms.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {
namespace {

class PatternSource final : public DataSource {
public:
    explicit PatternSource(HostArray pattern)
        : pattern_(std::move(pattern)), padding_(*pattern_.layout.type) {}

    void produce(Range elements, std::byte* out) const override {
        if (elements.size() == 0) return;
        const uint64_t size = pattern_.layout.type->size;
        const uint64_t period = pattern_.layout.count();
        const uint64_t phase = elements.begin % period;
        const uint64_t head = std::min(period - phase, elements.size());
        uint64_t done = std::min(period, elements.size());
        std::memcpy(out, pattern_.element(phase), head * size);
        std::memcpy(out + head * size, pattern_.data(), (done - head) * size);
        padding_.clear(out, done);
        // Doubling what is there copies a short pattern as fast as a long one.
        for (uint64_t run = done; done < elements.size(); done += run) {
            if (run < piece_length(size)) run = done;
            std::memcpy(out + done * size, out, std::min(run, elements.size() - done) * size);
        }
    }

    std::span<const std::byte> uniform_element() const override {
        return pattern_.layout.count() == 1 ? pattern_.bytes() : std::span<std::byte>();
    }

private:
    HostArray pattern_;
    Padding padding_;
};

}  // namespace

std::shared_ptr<const DataSource> pattern_source(HostArray pattern) {
    return std::make_shared<PatternSource>(std::move(pattern));
}

std::shared_ptr<const DataSource> array_source(HostArray array) {
    return pattern_source(std::move(array));
}

}  // namespace clpipe
