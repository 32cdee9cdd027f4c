// The loops and reductions of a block program.
//
// A loop runs its body in one of two ways, whichever is cheaper for the block at hand. *Across*, each pass
// does one term for every element. *Along*, one element at a time has a block of its terms done by an inner
// machine. Each element gets its terms in the same order both ways, so the results are the same.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "expr/formula/block_program.hpp"
#include "types/scalars.hpp"

namespace clpipe {
namespace {

using Feed = Emitter::Feed;

CLPIPE_VECTORISED void add_across(std::span<const double> terms, double* totals, double* losses) {
    for (size_t i = 0; i < terms.size(); ++i) {
        CompensatedSum sum{totals[i], losses[i]};
        sum.add(terms[i]);
        totals[i] = sum.total;
        losses[i] = sum.lost;
    }
}

CLPIPE_VECTORISED bool add_across(std::span<const int64_t> terms, int64_t* totals) {
    int64_t trouble = 0;
    for (size_t i = 0; i < terms.size(); ++i) trouble |= wrapping_add(totals[i], terms[i], totals[i]);
    return trouble >= 0;
}

/// The columns in which the search for an extreme keeps its state.
template <typename Number>
struct Search {
    bool least;
    Number* best;
    int64_t* best_at;
    int64_t* seen;

    void offer(size_t element, Number term, bool counts) const {
        const Number old = best[element];
        const int64_t old_at = best_at[element];
        const int64_t position = seen[element];
        const bool takes = counts && (position == 0 || is_more_extreme(least, term, old));
        best[element] = takes ? term : old;
        best_at[element] = takes ? position : old_at;
        seen[element] = position + (counts ? 1 : 0);
    }
};

template <typename Number>
CLPIPE_VECTORISED void search_across(Search<Number> search, std::span<const Number> terms,
                                     const int64_t* mask) {
    for (size_t i = 0; i < terms.size(); ++i) search.offer(i, terms[i], mask[i] != 0);
}

CLPIPE_VECTORISED void step_across(const int64_t* first, const int64_t* step, uint64_t pass,
                                   std::span<int64_t> index) {
    for (size_t i = 0; i < index.size(); ++i) index[i] = static_cast<int64_t>(first[i] + pass * step[i]);
}

CLPIPE_VECTORISED void mark_live(const int64_t* counts, int64_t pass, std::span<int64_t> live) {
    for (size_t i = 0; i < live.size(); ++i) live[i] = pass < counts[i] ? 1 : 0;
}

CLPIPE_VECTORISED void step_along(int64_t first, int64_t step, uint64_t pass, std::span<int64_t> index) {
    for (size_t i = 0; i < index.size(); ++i) index[i] = static_cast<int64_t>(first + (pass + i) * step);
}

bool run_across(const Emitter::Loop& loop, const Feed& feed, Machine& m, int64_t passes) {
    const std::span<int64_t> all = m.integers(loop.index);
    const std::span<int64_t> index = loop.index.is_uniform && !m.is_inner ? all.first(1) : all;
    for (int64_t pass = 0; pass < passes; ++pass) {
        step_across(m.integers(loop.first).data(), m.integers(loop.step).data(), pass, index);
        if (loop.live) mark_live(m.integers(loop.count).data(), pass, m.integers(*loop.live));
        if (!run_all(loop.body, m) || (feed && !feed(m, m, std::nullopt))) return false;
    }
    return true;
}

bool run_along(const Emitter::Loop& loop, const Feed& feed, Machine& m, size_t element) {
    const auto count = static_cast<uint64_t>(m.integers(loop.count)[element]);
    Machine& inner = m.inner();
    inner.block = {0, std::min<uint64_t>(count, block_length)};
    for (const Register input : loop.inputs) {
        if (input.is_integer()) std::ranges::fill(inner.integers(input), m.integers(input)[element]);
        if (!input.is_integer()) std::ranges::fill(inner.reals(input), m.reals(input)[element]);
    }
    if (loop.live) std::ranges::fill(inner.integers(*loop.live), 1);
    for (uint64_t pass = 0; pass < count; pass += block_length) {
        inner.block = {0, std::min<uint64_t>(count - pass, block_length)};
        step_along(m.integers(loop.first)[element], m.integers(loop.step)[element], pass,
                   inner.integers(loop.index));
        if (!run_all(loop.body, inner) || !feed(inner, m, element)) return false;
    }
    return true;
}

/// A loop that has another `for` part inside it has no `feed`.
bool run_loop(const Emitter::Loop& loop, const Feed& feed, Machine& m) {
    // What it costs to start an instruction, in numbers that it could have worked on.
    constexpr uint64_t start_cost = 48;
    const std::span<int64_t> counts = m.integers(loop.count);
    const int64_t passes = std::ranges::max(counts);
    if (static_cast<uint64_t>(passes) > max_loop_terms) return false;
    uint64_t cost_along = 0;
    for (const int64_t count : counts) cost_along += 2 * (count + start_cost);
    if (!feed || passes * (counts.size() + start_cost) <= cost_along)
        return run_across(loop, feed, m, passes);
    for (size_t element = 0; element < counts.size(); ++element) {
        if (!run_along(loop, feed, m, element)) return false;
    }
    return true;
}

Feed summing(const std::vector<Register>& terms, Register total, Register lost) {
    return [=](Machine& from, Machine& to, std::optional<size_t> element) {
        if (!element) {
            return std::ranges::all_of(terms, [&](Register term) {
                if (total.is_integer()) return add_across(from.integers(term), to.integers(total).data());
                add_across(from.reals(term), to.reals(total).data(), to.reals(lost).data());
                return true;
            });
        }
        if (total.is_integer()) {
            Int sum = to.integers(total)[*element];
            for (const Register term : terms) {
                for (const int64_t number : from.integers(term)) sum += number;
            }
            to.integers(total)[*element] = static_cast<int64_t>(sum);
            return to.integers(total)[*element] == sum;
        }
        CompensatedSum sum{to.reals(total)[*element], to.reals(lost)[*element]};
        if (terms.size() == 1) {
            for (const double number : from.reals(terms[0])) sum.add(number);
        } else {
            for (size_t i = 0; i < from.block.size(); ++i) {
                for (const Register term : terms) sum.add(from.reals(term)[i]);
            }
        }
        to.reals(total)[*element] = sum.total;
        to.reals(lost)[*element] = sum.lost;
        return true;
    };
}

/// `state` has the three columns of a `Search`.
template <typename Number>
Feed searching(bool least, const std::vector<Register>& terms, Register mask, std::array<Register, 3> state) {
    return [=](Machine& from, Machine& to, std::optional<size_t> element) {
        const Search<Number> search{least, to.numbers<Number>(state[0]).data(), to.integers(state[1]).data(),
                                    to.integers(state[2]).data()};
        const int64_t* const counts = from.integers(mask).data();
        if (!element) {
            for (const Register term : terms)
                search_across<Number>(search, from.numbers<Number>(term), counts);
            return true;
        }
        for (size_t i = 0; i < from.block.size(); ++i) {
            for (const Register term : terms)
                search.offer(*element, from.numbers<Number>(term)[i], counts[i] != 0);
        }
        return true;
    };
}

template <typename Number>
void add_to_summary(std::span<const Number> terms, const int64_t* mask, Summary& summary) {
    std::array<Number, block_length> kept;
    if (mask != nullptr) {
        size_t count = 0;
        for (size_t i = 0; i < terms.size(); ++i) {
            kept[count] = terms[i];
            count += mask[i] != 0 ? 1 : 0;
        }
        terms = {kept.data(), count};
    }
    summary.add(
        {std::is_integral_v<Number> ? Scalar::i64 : Scalar::f64, std::as_bytes(terms).data(), sizeof(Number)},
        terms.size());
}

}  // namespace

Register Emitter::begin_loop(Register first, Register step, Register count,
                             std::optional<uint64_t> known_count) {
    Loop loop{.first = first,
              .step = step,
              .count = known_count ? count : guarded(count, 0),
              .active_outside = active};
    constexpr uint64_t guessed_count = 256;
    loop.terms =
        saturating_multiply(loops_.empty() ? 1 : loops_.back().terms, known_count.value_or(guessed_count));
    program.terms = saturating_add(program.terms, loop.terms);
    const auto level = static_cast<uint32_t>(Register::block_level + 1 + loops_.size());
    loop.index = fresh(Register::Kind::integer, level);
    loop.index.is_uniform = first.is_uniform && step.is_uniform;
    if (!known_count) active = loop.live = fresh(Register::Kind::integer, level);
    return loops_.emplace_back(std::move(loop)).index;
}

Instruction Emitter::end_loops(size_t count, Feed feed, std::vector<Register>& inputs) {
    if (count == 0) return [feed](Machine& m) { return feed(m, m, std::nullopt); };
    Instruction whole;
    for (; count > 0; --count) {
        for (const Register input : inputs) spread(input);
        Loop loop = std::move(loops_.back());
        loops_.pop_back();
        active = loop.active_outside;
        loop.capture(inputs);
        if (whole) loop.body.push_back(std::move(whole));
        inputs = loop.inputs;
        inputs.insert(inputs.end(), {loop.first, loop.step, loop.count});
        whole = [loop = std::move(loop), feed = std::exchange(feed, nullptr)](Machine& m) {
            return run_loop(loop, feed, m);
        };
    }
    return whole;
}

void Emitter::Loop::capture(std::span<const Register> used) {
    for (const Register each : used) {
        if (each.level < index.level && std::ranges::count(inputs, each.number, &Register::number) == 0)
            inputs.push_back(each);
    }
}

void Emitter::accumulate(size_t loops, const Feed& feed, std::vector<Register> inputs,
                         std::span<Register> state) {
    const Instruction run = end_loops(loops, feed, inputs);
    for (Register& each : state) each.level = level_of(inputs);
    emit_for_block(inputs, [run, zeroed = std::vector(state.begin(), state.end())](Machine& m) {
        for (const Register each : zeroed) {
            if (each.is_integer()) std::ranges::fill(m.integers(each), 0);
            if (!each.is_integer()) std::ranges::fill(m.reals(each), 0);
        }
        return run(m);
    });
}

Register::Kind Emitter::unify(std::vector<Register>& terms) {
    const Register::Kind kind = terms.at(0).kind;
    if (std::ranges::count(terms, kind, &Register::kind) == std::ssize(terms)) return kind;
    for (Register& term : terms) term = as_exact_real(term);
    return Register::Kind::mixed;
}

Register Emitter::reduce(Reduction wanted, std::vector<Register> terms, size_t loops) {
    const std::optional<Register> outside =
        loops == 0 ? active : loops_[loops_.size() - loops].active_outside;
    // Elements that do not take the branch around it may have any result.
    const bool is_masked = active && (!outside || outside->number != active->number);
    const Register mask = is_masked ? *active : integer(1);
    if (tests_each(wanted)) {
        for (Register& term : terms) {
            refuse_nan(term);
            term = wanted == Reduction::any ? truth(term) : unary(Operator::logical_not, term);
        }
        const Register found = reduce(Reduction::sum, std::move(terms), loops);
        return binary(wanted == Reduction::any ? Operator::not_equal : Operator::equal, found, integer(0));
    }
    const Register::Kind kind = unify(terms);
    std::array state{fresh(kind), fresh(adds_up(wanted) ? kind : Register::Kind::integer),
                     fresh(Register::Kind::integer)};
    Feed feed;
    if (adds_up(wanted)) {
        for (Register& term : terms) term = is_masked ? guarded(term, 0) : term;
        feed = summing(terms, state[0], state[1]);
        if (wanted == Reduction::mean) {
            feed = [feed, counting = summing(std::vector(terms.size(), mask), state[2], state[2])](
                       Machine& from, Machine& to, std::optional<size_t> element) {
                return feed(from, to, element) && counting(from, to, element);
            };
        }
    } else {
        feed = state[0].is_integer() ? searching<int64_t>(seeks_least(wanted), terms, mask, state)
                                     : searching<double>(seeks_least(wanted), terms, mask, state);
    }
    terms.push_back(mask);
    accumulate(loops, feed, std::move(terms), state);
    if (wanted != Reduction::sum) require(state[2]);
    if (!adds_up(wanted)) return state[gives_position(wanted) ? 1 : 0];
    Register total = state[0];
    if (!total.is_integer()) {
        // The sum of no terms is the integer 0.
        total = compute(
            is_masked ? Register::Kind::mixed : kind, {state[0], state[1]}, [=](Machine& m, Register out) {
                const std::span<double> sums = m.reals(out);
                std::ranges::transform(m.reals(state[0]), m.reals(state[1]), sums.begin(),
                                       [](double sum, double lost) {
                                           return CompensatedSum{sum, lost}.result();
                                       });
                return kind == Register::Kind::real ||
                       std::ranges::none_of(sums, [](double sum) { return std::abs(sum) >= 0x1p53; });
            });
    }
    return wanted == Reduction::sum ? total : binary(Operator::divide, total, state[2]);
}

void Emitter::summarize(std::vector<Register> terms, size_t loops) {
    const Feed feed = [terms, mask = active](Machine& from, Machine& to, std::optional<size_t> /*element*/) {
        const int64_t* const counts = mask ? from.integers(*mask).data() : nullptr;
        for (const Register term : terms) {
            if (term.is_integer()) add_to_summary<int64_t>(from.integers(term), counts, to.summary);
            if (!term.is_integer()) add_to_summary<double>(from.reals(term), counts, to.summary);
        }
        return true;
    };
    if (active) terms.push_back(*active);
    accumulate(loops, feed, std::move(terms), {});
}

}  // namespace clpipe
