#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/arithmetic.hpp"
#include "base/words.hpp"
#include "execute/observers/observers.hpp"
#include "execute/run.hpp"

namespace clpipe {
namespace {

class GuardBands : public Observer {
public:
    uint64_t margin_bytes(const DeviceProfile& device) const override { return guard_band_bytes(device); }

    void begin(ObservedRun& run) override {
        for (ResourceId buffer; buffer < run.pipeline().resources.size(); ++buffer) {
            if (run.pipeline().resources[buffer].image) continue;
            // Each buffer has bytes of its own, so that copying from one band to another shows too. Read as
            // floats they are tiny, so that adding to them shows as well.
            std::minstd_rand random(buffer + 1);
            std::vector<std::byte>& band = bands_[buffer];
            band.resize(run.session().margin_bytes());
            for (std::byte& each : band) each = static_cast<std::byte>(0x81 + random() % 0x1f);
            for (const Margin side : run.session().margins_of(buffer))
                run.session().write_margin(buffer, side, band);
            if (run.session().margins_of(buffer).front() != Margin::before) {
                run.diagnostics().not_checked(
                    fmt::format("writes before the start of '{}': an image lies over it",
                                run.pipeline().resources[buffer].name.text));
            }
        }
    }

    void after(const Command& command, WalkState& /*state*/, ObservedRun& run) override {
        const auto* launch = std::get_if<Launch>(&command.work);
        if (launch == nullptr) return;
        for (const Argument& argument : launch->arguments) {
            if (argument.kind != Binding::Kind::memory || !bands_.contains(argument.memory.resource))
                continue;
            for (const Margin side : run.session().margins_of(argument.memory.resource))
                check(argument.memory, side, *command.step, launch->on_host, run);
        }
    }

private:
    void check(const View& view, Margin side, const Step& step, bool on_host, ObservedRun& run) const {
        const std::vector<std::byte>& intact = bands_.at(view.resource);
        std::vector<std::byte> band(intact.size());
        run.session().read_margin(view.resource, side, band);
        if (band == intact) return;
        const ArrayLayout& layout = run.pipeline().resources[view.resource].layout;
        const uint64_t changed = std::ranges::mismatch(band, intact).in1 - band.begin();
        const std::string index =
            side == Margin::before ? fmt::format("-{}", divide_up(band.size() - changed, layout.type->size))
                                   : std::to_string(layout.count() + changed / layout.type->size);
        const std::string& name = run.pipeline().resources[view.slot].name.text;
        fail_unless_allowed(error("buffer-overrun", view.span,
                                  fmt::format("{} wrote {}[{}], but '{}' has {}", step_phrase(step), name,
                                              index, name, counted(layout.count(), "element")))
                                .note("that is the lowest index of those outside the buffer that it changed")
                                .help(on_host ? "test the index in the function, or enlarge the buffer"
                                              : "test the index in the kernel, or enlarge the buffer; "
                                                "--sanitize finds the kernel's line")
                                .exits(ExitStatus::wrong_result),
                            step.allow);
        // Or the next step that takes the buffer would be blamed.
        run.session().write_margin(view.resource, side, intact);
    }

    std::map<ResourceId, std::vector<std::byte>> bands_;
};

}  // namespace

std::unique_ptr<Observer> make_guard_bands() {
    return std::make_unique<GuardBands>();
}

}  // namespace clpipe
