#include "kernel/linear.hpp"

#include <algorithm>
#include <span>

namespace clpipe::reflection {
namespace {

/// `count` copies of something, `stride` bytes apart.
struct Repetition {
    Int stride = 0;
    Int count = 0;
};

/// Lists a stretch of `width` bytes in each place that some repetitions give, the widest stride outermost.
struct StretchLister {
    Int width = 0;
    Interval window;
    size_t exact_left = 0;
    std::vector<Range> stretches;

    void add(Int begin, Int end) {
        begin = std::max(begin, window.low);
        end = std::min(end, window.high + 1);
        if (begin < end) stretches.push_back({static_cast<uint64_t>(begin), static_cast<uint64_t>(end)});
    }

    void list(Int begin, std::span<const Repetition> repetitions) {
        if (repetitions.empty()) {
            --exact_left;
            return add(begin, begin + width);
        }
        Int end = begin + width;
        for (const Repetition& each : repetitions) end += each.stride * (each.count - 1);
        const Repetition& outer = repetitions.back();
        for (Int i = 0; i < outer.count; ++i) {
            if (exact_left == 0) return add(begin + i * outer.stride, end);
            list(begin + i * outer.stride, repetitions.first(repetitions.size() - 1));
        }
    }
};

}  // namespace

bool LinearForm::is_small() const {
    constexpr size_t most_terms = 16;
    return terms.size() <= most_terms && Interval{constant, constant}.is_small() &&
           std::ranges::all_of(terms, [](const Term& term) {
               return Interval{term.factor, term.factor}.is_small();
           });
}

Int LinearForm::factor_of(Variable variable) const {
    const auto term = std::ranges::find(terms, variable, &Term::variable);
    return term == terms.end() ? 0 : term->factor;
}

LinearForm LinearForm::plus(const LinearForm& other, Int scale) const {
    LinearForm sum{constant + scale * other.constant, terms};
    for (const Term& term : other.terms) {
        auto at = std::ranges::lower_bound(sum.terms, term.variable, {}, &Term::variable);
        if (at == sum.terms.end() || at->variable != term.variable)
            at = sum.terms.insert(at, {term.variable, 0});
        at->factor += scale * term.factor;
    }
    std::erase_if(sum.terms, [](const Term& term) { return term.factor == 0; });
    return sum;
}

void Domain::declare(Variable variable, const Interval& values) {
    variables_.resize(std::max<size_t>(variables_.size(), variable + 1));
    variables_[variable] = values;
}

Interval Domain::box_bounds_of(const LinearForm& form) const {
    Interval bounds{form.constant, form.constant};
    for (const auto& [variable, factor] : form.terms) {
        const Interval& values = variables_[variable];
        bounds.low += factor * (factor > 0 ? values.low : values.high);
        bounds.high += factor * (factor > 0 ? values.high : values.low);
    }
    return bounds;
}

// If the form is a multiple of a limit plus a rest, that multiple has a known sign, and the rest bounds the
// form.
Interval Domain::bounds_of(const LinearForm& form) const {
    Interval bounds = box_bounds_of(form);
    for (const LinearForm& limit : limits_) {
        const Int multiple = form.factor_of(limit.terms[0].variable) / limit.terms[0].factor;
        const LinearForm rest = multiple == 0 ? form : form.plus(limit, -multiple);
        if (multiple == 0 || !rest.is_small()) continue;
        if (multiple > 0) bounds.high = std::min(bounds.high, box_bounds_of(rest).high);
        if (multiple < 0) bounds.low = std::max(bounds.low, box_bounds_of(rest).low);
    }
    return bounds;
}

bool Domain::require_at_most_zero(const LinearForm& form) {
    constexpr size_t most_limits = 12;
    const Interval bounds = bounds_of(form);
    if (bounds.low > 0 || bounds.high <= 0) return bounds.low <= 0;
    const Int slack = -box_bounds_of(form).low;
    for (const auto& [variable, factor] : form.terms) {
        Interval& values = variables_[variable];
        if (factor > 0) values.high = std::min(values.high, values.low + slack / factor);
        if (factor < 0) values.low = std::max(values.low, values.high + slack / factor);
    }
    if (form.terms.size() > 1 && limits_.size() < most_limits) limits_.push_back(form);
    return true;
}

void Domain::join(const Domain& other) {
    variables_.resize(std::min(variables_.size(), other.variables_.size()));
    for (size_t i = 0; i < variables_.size(); ++i) {
        variables_[i] = {std::min(variables_[i].low, other.variables_[i].low),
                         std::max(variables_[i].high, other.variables_[i].high)};
    }
    std::erase_if(limits_,
                  [&](const LinearForm& limit) { return std::ranges::count(other.limits_, limit) == 0; });
}

std::vector<Range> Domain::stretches_of(const LinearForm& form, uint64_t width, uint64_t size,
                                        size_t most_exact) const {
    const Interval bounds = bounds_of(form);
    StretchLister lister{
        width, {std::max<Int>(bounds.low, 0), std::min<Int>(bounds.high + width, size) - 1}, most_exact};
    std::vector<Repetition> repetitions;
    for (const auto& [variable, factor] : form.terms) {
        const Int count = variables_[variable].high - variables_[variable].low + 1;
        if (count > 1) repetitions.push_back({factor < 0 ? -factor : factor, count});
    }
    std::ranges::sort(repetitions, {}, &Repetition::stride);
    std::span<const Repetition> apart = repetitions;
    for (; !apart.empty() && apart.front().stride <= lister.width; apart = apart.subspan(1))
        lister.width += apart.front().stride * (apart.front().count - 1);
    lister.list(box_bounds_of(form).low, apart);
    return std::move(lister.stretches);
}

}  // namespace clpipe::reflection
