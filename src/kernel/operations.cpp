#include "kernel/operations.hpp"

#include <algorithm>
#include <utility>

#include "kernel/slices.hpp"
#include "kernel/witness_search.hpp"

namespace clpipe {
namespace {

using namespace reflection;

/// What a register would hold if no type were too narrow, where that is not what it holds.
struct Unwrapped {
    Int number = 0;
    /// The type that it first did not fit.
    IntegerType type;
    /// It comes from a signed overflow, which unlike wrapping is never meant.
    bool overflowed = false;
};

/// Nothing for an operation that may well be meant to discard bits, as a hash's `%`, `&` and `>>` do.
std::optional<Int> without_wrapping(const Instruction& instruction, Int a, Int b) {
    constexpr IntegerType no_danger{62, true};
    if (!fits(a, no_danger) || !fits(b, no_danger) || instruction.type.bits < 16) return std::nullopt;
    switch (instruction.op) {
        case Opcode::copy:
        case Opcode::convert: return a;
        case Opcode::add: return a + b;
        case Opcode::subtract: return a - b;
        case Opcode::multiply: return a * b;
        case Opcode::shift_left: return a * (Int{1} << (b & (instruction.type.bits - 1)));
        case Opcode::advance: return a + b * instruction.detail;
        default: return std::nullopt;
    }
}

class OperationWatcher : public ItemRunner {
public:
    OperationWatcher(const KernelIr& ir, LaunchFacts& launch)
        : ItemRunner(ir, launch, {.per_launch = 30000, .first_passes = 2, .follows_values = true}),
          unwrapped_(ir.registers.size()) {}

    std::vector<UndefinedOperation> search() {
        // A row or an element that is misaligned is often the second.
        for (const Size3& each : neighbours_of(run_likely_witnesses(*this).front(), range())) {
            if (!exhausted()) run(each);
        }
        return std::move(findings_);
    }

private:
    struct Coordinate {
        uint32_t image = no_object;
        size_t axis = 0;
        int64_t number = 0;
    };

    template <typename Finding, typename Make>
    void note_first(const Make& make) {
        const auto is_one = [](const UndefinedOperation& each) {
            return std::holds_alternative<Finding>(each);
        };
        if (std::ranges::none_of(findings_, is_one))
            findings_.emplace_back(make(witness(item(), current_pass())));
    }

    void started() override { outside_.reset(); }

    void skipped(const Skipped& code) override {
        for (const Register at : code.control->writes) unwrapped_[at].reset();
    }

    void computed(const Instruction& instruction, Datum& result) override {
        const Datum& a = value(instruction.a);
        if (instruction.op == Opcode::pixel) check_coordinate(instruction, result);
        if (instruction.op == Opcode::if_fits && a.known && !result.known) {
            note_first<WideFactor>([&](const Witness& by) {
                return WideFactor{by, ir_.places[instruction.place], a.number, instruction.type.is_signed};
            });
        }
        unwrapped_[instruction.to] = follow_width(instruction, result);
    }

    /// After a signed overflow it goes on as a processor does, so that the access is reached.
    std::optional<Unwrapped> follow_width(const Instruction& instruction, Datum& result) const {
        const Datum& a = value(instruction.a);
        const Datum& b = value(instruction.b);
        if (!a.known || (!b.known && instruction.b != no_register)) return std::nullopt;
        const auto& wide_a = unwrapped_[instruction.a];
        const auto& wide_b = unwrapped_[instruction.b];
        const auto number = without_wrapping(instruction, wide_a ? wide_a->number : a.number,
                                             wide_b ? wide_b->number : b.number);
        const bool is_narrow = instruction.type.bits <= 32 && a.object == no_object;
        if (!number || (!wide_a && !wide_b && !is_narrow)) return std::nullopt;
        Unwrapped wide = wide_a ? *wide_a : wide_b ? *wide_b : Unwrapped{0, instruction.type};
        wide.number = *number;
        if (!result.known) {
            if (!is_narrow) return std::nullopt;
            result = Datum::of(wrapped(static_cast<uint64_t>(*number), instruction.type));
            wide.overflowed = true;
        }
        wide.overflowed &= instruction.type.bits >= 32;
        return wide.number == result.number ? std::nullopt : std::optional(wide);
    }

    void check_coordinate(const Instruction& pixel, const Datum& result) {
        if (pixel.detail == 0) outside_.reset();
        const Datum& image = value(pixel.a);
        const bool is_known = image.known && value(pixel.b).known && image.object < launch_.arguments.size();
        if (is_known && !result.known && launch_.arguments[image.object].image)
            outside_ = {image.object, pixel.detail, value(pixel.b).number};
    }

    void accessed(const Instruction& access) override {
        const AccessSite& site = ir_.sites[access.detail];
        unwrapped_[access.to].reset();
        if (site.image_call) return check_pixel(access, site);
        const Datum& address = value(access.a);
        if (!address.known || address.object == no_object) return;
        if (const auto& wide = unwrapped_[access.a]) {
            // Unsigned arithmetic may be meant to wrap, but not if the memory reaches as far as it would go.
            if (!wide->overflowed && (wide->number < 0 || wide->number >= bytes_of(address.object))) return;
            note_first<IndexOverflow>([&](const Witness& by) {
                return IndexOverflow{describe(by, site, address.object, wide->number), wide->type.bits,
                                     wide->type.is_signed};
            });
        } else if (const auto bytes = touched(access); bytes && bytes->begin >= site.bytes_past_aligned) {
            const uint64_t start = bytes->begin - site.bytes_past_aligned;
            if (start % site.alignment == 0) return;
            note_first<MisalignedAccess>([&](const Witness& by) {
                return MisalignedAccess{describe(by, site, address.object, start), start, site.alignment};
            });
        }
    }

    std::optional<SamplerInfo> sampler_in(Register at) const {
        const Datum& sampler = value(at);
        if (sampler.object < launch_.arguments.size()) return launch_.arguments[sampler.object].sampler;
        return sampler.known ? std::optional(sampler_from_bits(sampler.number)) : std::nullopt;
    }

    void check_pixel(const Instruction& access, const AccessSite& site) {
        const auto outside = std::exchange(outside_, std::nullopt);
        if (!outside) return;
        const bool has_sampler = !site.writes() && access.b != no_register;
        if (has_sampler) {
            const ImageKind kind = launch_.arguments[outside->image].image->kind;
            // A read clamps the layer of an array, whatever the sampler says.
            const bool is_layer = (kind == ImageKind::image1d_array || kind == ImageKind::image2d_array) &&
                                  outside->axis + 1 == dimensions_of(kind);
            const auto sampler = sampler_in(access.b);
            if (is_layer || !sampler || sampler->addressing != Addressing::none) return;
        }
        note_first<PixelOutside>([&](const Witness& by) {
            return PixelOutside{by,          site.span,     outside->image, site.writes(),
                                has_sampler, outside->axis, outside->number};
        });
    }

    std::vector<std::optional<Unwrapped>> unwrapped_;
    /// Of the image call whose coordinates have just been worked out.
    std::optional<Coordinate> outside_;
    std::vector<UndefinedOperation> findings_;
};

}  // namespace

std::vector<UndefinedOperation> find_undefined_operations(const KernelInfo& kernel, LaunchFacts& launch) {
    return OperationWatcher(kernel.code->get(Slice::operations), launch).search();
}

}  // namespace clpipe
