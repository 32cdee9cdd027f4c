#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "commands/init/guesses.hpp"
#include "kernel/bounds.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

bool is_integer_value(const Parameter& parameter) {
    return parameter.kind == Parameter::Kind::value && parameter.type &&
           parameter.type->kind == TypeInfo::Kind::scalar && !is_floating(parameter.type->scalar);
}

/// What every OpenCL device has, so that the starter runs anywhere.
uint64_t portable_bytes(AddressSpace space) {
    if (space == AddressSpace::local) return 32 << 10;
    return space == AddressSpace::constant ? 64 << 10 : 128 << 20;
}

/// A kernel with one axis but two sizes usually walks the rows of a matrix.
unsigned buffer_power(const StarterLaunch& launch) {
    unsigned sizes = 0;
    for (const Parameter& parameter : launch.kernel->parameters) {
        if (is_integer_value(parameter)) sizes += guess_integer(parameter.name, parameter.type->scalar).power;
    }
    return std::max(launch.range.dimensions, std::min(sizes, 2U));
}

class LaunchSizer {
public:
    LaunchSizer(StarterLaunch& launch, uint64_t n)
        : launch_(launch), parameters_(launch.kernel->parameters), n_(n) {}

    void choose() {
        constexpr std::array<uint64_t, 3> group_sides{256, 16, 4};
        NDRange& range = launch_.range;
        Size3 group{1, 1, 1};
        for (unsigned axis = 0; axis < range.dimensions; ++axis) {
            range.global[axis] = n_;
            group[axis] = std::gcd(n_, group_sides[range.dimensions - 1]);
        }
        range.local = launch_.kernel->required_group.value_or(group);
        for (const Parameter& parameter : parameters_) launch_.amounts.push_back(first_guess(parameter));
        const StarterLaunch guessed = launch_;
        if (settle()) return;
        // Some integer was misjudged, so try small values for each in turn.
        for (size_t i = 0; i < parameters_.size(); ++i) {
            for (const uint64_t value : {1U, 0U}) {
                if (!is_integer_value(parameters_[i]) || !parameters_[i].affects_bounds) continue;
                launch_ = guessed;
                launch_.amounts[i] = {value};
                if (settle()) return;
            }
        }
        launch_ = guessed;
    }

private:
    Amount first_guess(const Parameter& parameter) const {
        if (is_integer_value(parameter)) return guess_integer(parameter.name, parameter.type->scalar);
        if (parameter.kind != Parameter::Kind::pointer) return {};
        Amount amount = parameter.space == AddressSpace::local ? Amount{volume(*launch_.range.local)}
                                                               : Amount{1, buffer_power(launch_)};
        // An eighth leaves room for the other arguments in the same memory.
        while (bytes_of(parameter, amount) > portable_bytes(parameter.space) / 8 && amount.at(n_) > 1) {
            amount = amount.power > 1 ? Amount{1, amount.power - 1} : Amount{amount.at(n_) / 2};
        }
        return amount;
    }

    uint64_t bytes_of(const Parameter& pointer, const Amount& amount) const {
        return saturating_multiply(amount.at(n_), pointee_of(pointer)->size);
    }

    std::vector<OutOfBounds> findings() const {
        std::vector<ArgumentFacts> facts(parameters_.size());
        std::vector<std::array<std::byte, sizeof(uint64_t)>> values(parameters_.size());
        for (size_t i = 0; i < parameters_.size(); ++i) {
            const Parameter& parameter = parameters_[i];
            if (parameter.kind == Parameter::Kind::pointer)
                facts[i].bytes = bytes_of(parameter, launch_.amounts[i]);
            if (!is_integer_value(parameter)) continue;
            store(Value::integer(launch_.amounts[i].at(n_)), parameter.type->scalar, values[i].data(),
                  parameter.span);
            facts[i].value = std::span(values[i]).first(parameter.type->size);
        }
        return find_out_of_bounds(*launch_.kernel, launch_.range, facts);
    }

    /// True once nothing is out of bounds.
    bool settle() {
        constexpr int most_changes = 200;
        for (int change = 0; change < most_changes; ++change) {
            const std::vector<OutOfBounds> found = findings();
            if (found.empty()) return true;
            const OutOfBounds& access = found.front();
            if (!(access.index < 0 ? move_off_edge() : access.parameter ? grow(access) : shrink_group()))
                break;
        }
        return false;
    }

    bool grow(const OutOfBounds& access) {
        constexpr uint64_t widest_margin = 16;
        const Parameter& parameter = parameters_[*access.parameter];
        Amount& amount = launch_.amounts[*access.parameter];
        const Int missing = access.index + 1 - access.length;
        if (amount.extra + missing <= widest_margin) {
            amount.extra += static_cast<uint64_t>(missing);
        } else if (amount.power > 0 && 2 * amount.factor >= n_) {
            amount = {1, amount.power + 1};
        } else {
            amount = {2 * amount.factor, amount.power};
        }
        return bytes_of(parameter, amount) <= portable_bytes(parameter.space);
    }

    /// A stencil with no guard is meant to be launched over the inside of its grid.
    bool move_off_edge() {
        constexpr uint64_t widest_border = 8;
        for (unsigned axis = 0; axis < launch_.range.dimensions; ++axis) ++launch_.range.offset[axis];
        return launch_.range.offset[0] <= widest_border;
    }

    /// For a `local` array of the source that is smaller than the work-group.
    bool shrink_group() {
        Size3& group = *launch_.range.local;
        if (launch_.kernel->required_group || volume(group) == 1) return false;
        for (uint64_t& side : group) side = divide_up(side, 2);
        return true;
    }

    StarterLaunch& launch_;
    const std::vector<Parameter>& parameters_;
    uint64_t n_;
};

}  // namespace

uint64_t Amount::at(uint64_t n) const {
    uint64_t product = factor;
    for (unsigned i = 0; i < power; ++i) product = saturating_multiply(product, n);
    return saturating_add(product, extra);
}

std::string Amount::text() const {
    if (power == 0) return std::to_string(factor + extra);
    std::string text = factor == 1 ? "n" : fmt::format("{} * n", factor);
    for (unsigned i = 1; i < power; ++i) text += " * n";
    return extra == 0 ? text : fmt::format("{} + {}", text, extra);
}

Type pointee_of(const Parameter& parameter) {
    return parameter.type ? parameter.type : numeric_type(Scalar::f32);
}

Starter choose_sizes(StarterProgram program, const std::vector<const KernelInfo*>& kernels) {
    constexpr std::array<uint64_t, 3> sides{1024, 256, 32};
    Starter starter{std::move(program), sides[0], {}};
    uint64_t multiple = 1;
    for (const KernelInfo* kernel : kernels) {
        StarterLaunch& launch = starter.launches.emplace_back();
        launch.kernel = kernel;
        launch.range.dimensions = guess_dimensions(*kernel, *starter.program.info);
        starter.n = std::min(starter.n, sides[buffer_power(launch) - 1]);
        for (const uint64_t side : kernel->required_group.value_or(Size3{1, 1, 1}))
            multiple = std::lcm(multiple, std::max<uint64_t>(side, 1));
    }
    starter.n = round_up(starter.n, multiple);
    for (StarterLaunch& launch : starter.launches) LaunchSizer(launch, starter.n).choose();
    return starter;
}

}  // namespace clpipe
