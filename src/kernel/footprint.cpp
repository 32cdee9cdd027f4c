#include "kernel/footprint.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "kernel/item_runner.hpp"
#include "kernel/linear.hpp"
#include "kernel/slices.hpp"

// The code runs once for all the work-items together. A register holds a linear form over the ids and the
// passes of the loops; what is not linear becomes a variable of its own, with the values that it can have. A
// comparison that can go either way splits the run into two paths, each with the values for which it holds,
// and that is how `if (i < n)` narrows an access. Too many paths are joined, which loses precision and
// nothing else.

namespace clpipe {
namespace {

using namespace reflection;

constexpr size_t most_paths = 12;
/// In instructions, each counted once for each path.
constexpr uint64_t most_footprint_work = 20000;
constexpr Int most_passes = Int{1} << 48;

/// An integer, or a pointer as an object and a byte offset.
struct Symbolic {
    LinearForm form;
    uint32_t object = no_object;

    bool operator==(const Symbolic&) const = default;
    bool is_constant() const { return form.terms.empty(); }
};

/// Null is a value of which nothing is known.
using Symbol = std::shared_ptr<const Symbolic>;

Symbol symbol(LinearForm form, uint32_t object = no_object) {
    return form.is_small() ? std::make_shared<const Symbolic>(Symbolic{std::move(form), object}) : nullptr;
}

Symbol symbol_of(const Datum& datum) {
    return datum.known && !datum.from_null ? symbol({datum.number}, datum.object) : nullptr;
}

Interval values_of(IntegerType type) {
    const Int count = Int{1} << type.bits;
    return type.is_signed ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

struct CodePath {
    /// The registers that the code has written.
    std::map<Register, Symbol> written;
    Domain domain;
};

using Paths = std::vector<CodePath>;

class FootprintFinder {
public:
    FootprintFinder(const KernelIr& ir, LaunchFacts& launch, size_t most_exact)
        : ir_(ir), launch_(launch), most_exact_(most_exact), footprints_(launch.arguments.size()) {
        for (const Datum& each : ir.registers) initial_.push_back(symbol_of(each));
        for (const KernelInput& input : ir.inputs)
            initial_[input.at] = symbol_of(input_value(input, launch.arguments[input.parameter]));
    }

    /// Nothing when the kernel is too large to follow.
    std::optional<std::vector<Footprint>> run(const ItemBox& items) {
        Paths paths(1);
        for (size_t d = 0; d < 3; ++d) {
            const Interval ids{items.first[d], Int{items.end[d]} - 1};
            if (!ids.is_small()) return std::nullopt;
            const auto& local = launch_.range.local;
            const Int size = local ? (*local)[d] : 0;
            paths[0].domain.declare(id_variable(ItemQuery::global_id, d), ids);
            paths[0].domain.declare(id_variable(ItemQuery::local_id, d),
                                    {0, local ? std::min(size - 1, ids.high) : ids.high});
            paths[0].domain.declare(
                id_variable(ItemQuery::group_id, d),
                local ? Interval{ids.low / size, ids.high / size} : Interval{0, ids.high});
        }
        execute(ir_.code, paths);
        // Each of these instructions costs about as much as this many of a single work-item.
        launch_.work += 20 * work_;
        return work_ < most_footprint_work ? std::optional(std::move(footprints_)) : std::nullopt;
    }

private:
    static Variable id_variable(ItemQuery query, size_t d) {
        return static_cast<Variable>(3 * static_cast<size_t>(query) + d);
    }

    const Symbol& read(const CodePath& path, Register at) const {
        const auto written = path.written.find(at);
        return written == path.written.end() ? initial_[at] : written->second;
    }

    Symbol any_of(CodePath& path, const Interval& values, uint32_t object = no_object) {
        if (!values.is_small()) return nullptr;
        if (values.low == values.high) return symbol({values.low}, object);
        path.domain.declare(variables_, values);
        return symbol(LinearForm::of(variables_++), object);
    }

    void execute(const Block& code, Paths& paths) {
        for (const Instruction& each : code) {
            work_ += paths.size();
            if (paths.empty() || work_ >= most_footprint_work) return;
            if (each.op == Opcode::leave) {
                append(left_[static_cast<ScopeId>(each.detail)], std::exchange(paths, {}));
            } else if (each.op == Opcode::scope) {
                execute(each.control->first, paths);
                append(paths, std::exchange(left_[static_cast<ScopeId>(each.detail)], {}));
            } else if (each.op == Opcode::branch) {
                Paths others = split_off_false(paths, each.a);
                execute(each.control->first, paths);
                execute(each.control->second, others);
                append(paths, std::move(others));
            } else if (each.op == Opcode::loop) {
                for (CodePath& path : paths) execute_loop(each, path);
            } else if (is_comparison(each.op)) {
                for (CodePath& path : std::exchange(paths, {})) append(paths, compare(each, std::move(path)));
            } else if (each.op == Opcode::remainder || each.op == Opcode::bit_and) {
                for (CodePath& path : std::exchange(paths, {})) append(paths, wrap(each, std::move(path)));
            } else {
                for (CodePath& path : paths) path.written[each.to] = result_of(each, path);
            }
        }
    }

    void append(Paths& paths, Paths more) {
        for (CodePath& path : more) {
            if (paths.size() < most_paths) {
                paths.push_back(std::move(path));
            } else {
                join(paths.back(), path);
            }
        }
    }

    void join(CodePath& path, const CodePath& other) {
        work_ += path.written.size() / 8;
        const Domain own = path.domain;
        path.domain.join(other.domain);
        for (const auto& entry : other.written) path.written.try_emplace(entry.first, initial_[entry.first]);
        for (auto& [at, value] : path.written) {
            const Symbol& theirs = read(other, at);
            if (!value || !theirs || value->object != theirs->object) {
                value = nullptr;
            } else if (*value != *theirs) {
                const Interval a = own.bounds_of(value->form);
                const Interval b = other.domain.bounds_of(theirs->form);
                value = any_of(path, {std::min(a.low, b.low), std::max(a.high, b.high)}, value->object);
            }
        }
    }

    /// A path on which the condition can go either way is in both.
    Paths split_off_false(Paths& paths, Register condition) {
        Paths others;
        for (CodePath& path : std::exchange(paths, {})) {
            const Symbol value = read(path, condition);
            const bool is_decided = value && (value->is_constant() || value->object != no_object);
            const bool is_true = is_decided && (value->object != no_object || value->form.constant != 0);
            if (!is_decided) others.push_back(path);
            (is_true || !is_decided ? paths : others).push_back(std::move(path));
        }
        return others;
    }

    Paths compare(const Instruction& comparison, CodePath path) {
        const Symbol a = read(path, comparison.a);
        const Symbol b = read(path, comparison.b);
        // A 64-bit form stands for its value modulo 2^64, so an unsigned one must not be negative.
        const auto is_exact = [&](const Symbol& each) {
            return each && (comparison.type.is_signed || path.domain.bounds_of(each->form).low >= 0);
        };
        Paths outcomes;
        if (!is_exact(a) || !is_exact(b) || a->object != b->object) {
            path.written[comparison.to] = nullptr;
            outcomes.push_back(std::move(path));
            return outcomes;
        }
        const LinearForm margin = a->form.plus(b->form, -1);
        const auto add_outcome = [&](std::optional<Int> least, std::optional<Int> most, bool is_true) {
            CodePath narrowed = path;
            work_ += path.written.size() / 8;
            if (least && !narrowed.domain.require_at_most_zero(LinearForm{*least}.plus(margin, -1))) return;
            if (most && !narrowed.domain.require_at_most_zero(margin.plus({*most}, -1))) return;
            narrowed.written[comparison.to] = symbol({is_true ? 1 : 0});
            outcomes.push_back(std::move(narrowed));
        };
        const Opcode op = comparison.op;
        const bool tests_equality = op == Opcode::equal || op == Opcode::not_equal;
        add_outcome(std::nullopt, op == Opcode::less_equal ? 0 : -1, op != Opcode::equal);
        if (tests_equality) add_outcome(0, 0, op == Opcode::equal);
        add_outcome(op == Opcode::less ? 0 : 1, std::nullopt, op == Opcode::not_equal);
        return outcomes;
    }

    /// `(y + 1) % h` and `(y - 1) & 255` wrap around only at the ends, so they stay linear on each of a few
    /// paths.
    Paths wrap(const Instruction& instruction, CodePath path) {
        constexpr Int most_turns = 3;
        const Symbol a = read(path, instruction.a);
        const Symbol b = read(path, instruction.b);
        const bool masks = instruction.op == Opcode::bit_and;
        const bool is_plain = a && b && a->object == no_object && b->object == no_object && !a->is_constant();
        const Int period = is_plain && b->is_constant() ? b->form.constant + (masks ? 1 : 0) : 0;
        const Interval bounds = is_plain ? path.domain.bounds_of(a->form) : Interval();
        // A remainder follows the sign of a negative number, and a mask does not.
        const bool is_periodic =
            period > 0 && values_of(instruction.type).holds(bounds) &&
            (masks ? (period & (period - 1)) == 0 && bounds.low >= -period : bounds.low >= 0);
        const auto turn_of = [&](Int value) { return value < 0 ? -1 : value / period; };
        Paths outcomes;
        if (!is_periodic || turn_of(bounds.high) - turn_of(bounds.low) >= most_turns) {
            path.written[instruction.to] = result_of(instruction, path);
            outcomes.push_back(std::move(path));
            return outcomes;
        }
        for (Int turn = turn_of(bounds.low); turn <= turn_of(bounds.high); ++turn) {
            CodePath narrowed = path;
            work_ += path.written.size() / 8;
            const LinearForm wrapped = a->form.plus({turn * period}, -1);
            if (!narrowed.domain.require_at_most_zero(LinearForm().plus(wrapped, -1)) ||
                !narrowed.domain.require_at_most_zero(wrapped.plus({period - 1}, -1)))
                continue;
            narrowed.written[instruction.to] = symbol(wrapped);
            outcomes.push_back(std::move(narrowed));
        }
        return outcomes;
    }

    /// Runs the test and the rest of a loop once, and gives the paths that go on to another pass.
    Paths execute_pass(const Instruction& loop, const CodePath& path) {
        Paths paths{path};
        execute(loop.control->first, paths);
        split_off_false(paths, loop.a);
        execute(loop.control->second, paths);
        return paths;
    }

    /// Like `execute_pass`, but the footprints and the jumps out of the loop are not kept.
    Paths try_pass(const Instruction& loop, const CodePath& path) {
        const bool was_trying = std::exchange(trying_, true);
        auto left = std::exchange(left_, {});
        Paths paths = execute_pass(loop, path);
        left_ = std::move(left);
        trying_ = was_trying;
        return paths;
    }

    // One pass stands for all. A trial of the first gives the step of each induction, so that it can be
    // written as `start + step * pass`. A trial with those forms confirms that they hold for the next pass
    // too, which they do not if a counter wraps around.
    void execute_loop(const Instruction& loop, CodePath& path) {
        const Control& control = *loop.control;
        CodePath first = path;
        for (const Register at : control.writes) {
            if (std::ranges::count(control.inductions, at, &Induction::at) == 0) first.written[at] = nullptr;
            path.written[at] = nullptr;
        }
        CodePath any = path;
        const Symbol pass = any_of(any, {0, most_passes});
        std::map<Register, Int> steps = steps_between(first, try_pass(loop, first), control);
        for (const auto& [at, step] : steps)
            any.written[at] = symbol(read(first, at)->form.plus(pass->form, step), read(first, at)->object);
        const Paths next = steps.empty() ? Paths() : try_pass(loop, any);
        execute_pass(loop, next.empty() || steps_between(any, next, control) == steps ? any : path);
    }

    /// The inductions that all of `after` have moved by one constant.
    std::map<Register, Int> steps_between(const CodePath& before, const Paths& after,
                                          const Control& loop) const {
        std::map<Register, Int> steps;
        for (const Induction& induction : loop.inductions) {
            const Symbol& start = read(before, induction.at);
            std::optional<Int> step;
            const auto has_same_step = [&](const CodePath& path) {
                const Symbol& next = read(path, induction.at);
                if (!next || next->object != start->object || next->form.terms != start->form.terms)
                    return false;
                if (!step) step = next->form.constant - start->form.constant;
                return *step == next->form.constant - start->form.constant;
            };
            if (start && std::ranges::all_of(after, has_same_step)) steps[induction.at] = step.value_or(0);
        }
        return steps;
    }

    Symbol result_of(const Instruction& instruction, CodePath& path) {
        const Symbol a = read(path, instruction.a);
        const Symbol b = read(path, instruction.b);
        switch (instruction.op) {
            case Opcode::access: record(ir_.sites[instruction.detail], a, path.domain); return nullptr;
            case Opcode::query:
                return a && a->is_constant() ? answer(instruction, a->form.constant) : nullptr;
            case Opcode::pixel: return pixel(instruction, a, b, path);
            case Opcode::advance:
                return a && b && a->object != no_object
                           ? symbol(a->form.plus(b->form, instruction.detail), a->object)
                           : nullptr;
            case Opcode::copy: return Symbol(a);
            case Opcode::if_fits:
                return a && values_of(instruction.type).holds(path.domain.bounds_of(a->form)) ? a : nullptr;
            case Opcode::if_at_most:
                return a && b && path.domain.bounds_of(a->form.plus(b->form, -1)).high <= 0 ? a : nullptr;
            default: return is_arithmetic(instruction.op) ? integer_result(instruction, a, b, path) : nullptr;
        }
    }

    Symbol answer(const Instruction& query, Int dimension) const {
        if (dimension < 0 || dimension > 2) return nullptr;
        const auto d = static_cast<size_t>(dimension);
        const auto what = static_cast<ItemQuery>(query.detail);
        const NDRange& range = launch_.range;
        if (what <= ItemQuery::group_id)
            return symbol(LinearForm{what == ItemQuery::global_id ? range.offset[d] : 0}.plus(
                LinearForm::of(id_variable(what, d))));
        // The last group may be smaller than the others.
        Size3 last{};
        last[d] = range.global[d] - 1;
        const auto number = answer_query(what, range, {}, d);
        return number && number == answer_query(what, range, last, d) ? symbol({*number}) : nullptr;
    }

    /// Outside the image a sampler may pick any pixel of that axis.
    Symbol pixel(const Instruction& instruction, const Symbol& address, Symbol coordinate, CodePath& path) {
        if (!address || address->object >= launch_.arguments.size()) return nullptr;
        const auto& image = launch_.arguments[address->object].image;
        if (!image || !coordinate) return nullptr;
        const Interval inside{0, Int{image->size[instruction.detail]} - 1};
        if (!inside.holds(path.domain.bounds_of(coordinate->form))) coordinate = any_of(path, inside);
        return coordinate ? symbol(address->form.plus(coordinate->form, pitch_of(*image, instruction.detail)),
                                   address->object)
                          : nullptr;
    }

    /// `group * size + local id` becomes the global id, so that a test of it narrows one variable.
    LinearForm with_global_ids(LinearForm form) const {
        for (size_t d = 0; launch_.range.local && d < 3; ++d) {
            const Int size = (*launch_.range.local)[d];
            const Int factor = form.factor_of(id_variable(ItemQuery::local_id, d));
            if (factor == 0 || form.factor_of(id_variable(ItemQuery::group_id, d)) != factor * size) continue;
            form = form.plus({0,
                              {{id_variable(ItemQuery::global_id, d), 1},
                               {id_variable(ItemQuery::local_id, d), -1},
                               {id_variable(ItemQuery::group_id, d), -size}}},
                             factor);
        }
        return form;
    }

    std::optional<LinearForm> linear_result(const Instruction& instruction, const Symbolic& a,
                                            const Symbol& b) const {
        const Opcode op = instruction.op;
        if (op == Opcode::convert) return a.form;
        if (!b) return std::nullopt;
        if (op == Opcode::add || op == Opcode::subtract)
            return with_global_ids(a.form.plus(b->form, op == Opcode::add ? 1 : -1));
        if (op == Opcode::multiply && b->is_constant()) return LinearForm().plus(a.form, b->form.constant);
        if (op == Opcode::multiply && a.is_constant()) return LinearForm().plus(b->form, a.form.constant);
        if (op == Opcode::shift_left && b->is_constant())
            return LinearForm().plus(a.form, Int{1} << (b->form.constant & (instruction.type.bits - 1)));
        return std::nullopt;
    }

    Symbol integer_result(const Instruction& instruction, const Symbol& a, const Symbol& b, CodePath& path) {
        if ((a && a->object != no_object) || (b && b->object != no_object)) return nullptr;
        const IntegerType type = instruction.type;
        if (a && a->is_constant() && (instruction.b == no_register || (b && b->is_constant()))) {
            const auto datum = [](const Symbol& each) {
                return each ? Datum::of(static_cast<int64_t>(each->form.constant)) : Datum();
            };
            return symbol_of(compute(instruction, datum(a), datum(b)));
        }
        if (const auto form = a ? linear_result(instruction, *a, b) : std::nullopt) {
            // A signed overflow is undefined. Hashes rely on it all the same, but they multiply.
            const bool adds = instruction.op == Opcode::add || instruction.op == Opcode::subtract;
            const bool cannot_wrap = type.bits == 64 || (type.is_signed && type.bits == 32 && adds);
            if (!form->is_small()) return nullptr;
            return cannot_wrap || values_of(type).holds(path.domain.bounds_of(*form)) ? symbol(*form)
                                                                                      : nullptr;
        }
        const auto bounds_of = [&](const Symbol& each) {
            const Interval bounds = each ? path.domain.bounds_of(each->form) : values_of(type);
            return values_of(type).holds(bounds) ? bounds : values_of(type);
        };
        const auto result = interval_result(instruction, bounds_of(a), bounds_of(b));
        return result && values_of(type).holds(*result) ? any_of(path, *result) : nullptr;
    }

    static std::optional<Interval> interval_result(const Instruction& instruction, const Interval& a,
                                                   const Interval& b) {
        const Opcode op = instruction.op;
        if (op == Opcode::minimum) return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
        if (op == Opcode::maximum) return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
        if (op == Opcode::bit_and && (a.low >= 0 || b.low >= 0))
            return Interval{0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
        if (a.low < 0 || b.low < 0) return std::nullopt;
        if (op == Opcode::remainder && b.low > 0) return Interval{0, std::min(a.high, b.high - 1)};
        if (op == Opcode::divide && b.low > 0) return Interval{a.low / b.high, a.high / b.low};
        if (op == Opcode::shift_right && b.high < instruction.type.bits)
            return Interval{a.low >> b.high, a.high >> b.low};
        if (op == Opcode::multiply && a.is_small() && b.is_small())
            return Interval{a.low * b.low, a.high * b.high};
        return std::nullopt;
    }

    void record(const AccessSite& site, const Symbol& address, const Domain& domain) {
        for (const uint32_t object : site.targets) {
            if (trying_ || object >= footprints_.size() || (address && address->object != object)) continue;
            const ArgumentFacts& argument = launch_.arguments[object];
            const uint64_t size = argument.bytes.value_or(0);
            const uint64_t width = argument.image ? pitch_of(*argument.image, 0) : site.bytes;
            const std::vector<Range> stretches =
                address && width > 0 ? domain.stretches_of(address->form, width, size, most_exact_)
                                     : std::vector{Range{0, size}};
            work_ += stretches.size() * 16 / most_exact_;
            if (stretches.empty()) continue;
            Footprint& footprint = footprints_[object];
            const Range hull{std::ranges::min(stretches, {}, &Range::begin).begin,
                             std::ranges::max(stretches, {}, &Range::end).end};
            footprint.sources.push_back({site.span, hull, site.writes(), !address});
            if (site.reads())
                footprint.reads.insert(footprint.reads.end(), stretches.begin(), stretches.end());
            if (site.writes())
                footprint.writes.insert(footprint.writes.end(), stretches.begin(), stretches.end());
        }
    }

    const KernelIr& ir_;
    LaunchFacts& launch_;
    size_t most_exact_;
    std::vector<Symbol> initial_;
    /// The paths that are on their way to the end of each scope.
    std::map<ScopeId, Paths> left_;
    /// The first nine are the ids.
    Variable variables_ = 9;
    bool trying_ = false;
    uint64_t work_ = 0;
    std::vector<Footprint> footprints_;
};

}  // namespace

std::vector<Footprint> find_footprints(const KernelInfo& kernel, LaunchFacts& launch, const ItemBox& items,
                                       size_t most_exact) {
    const KernelIr* ir = kernel.code ? &kernel.code->get(Slice::reach) : nullptr;
    const auto found = ir != nullptr ? FootprintFinder(*ir, launch, most_exact).run(items) : std::nullopt;
    std::vector<Footprint> footprints = found.value_or(std::vector<Footprint>(launch.arguments.size()));
    for (size_t i = 0; i < footprints.size(); ++i) {
        if (found && !ir->objects[i].escapes) continue;
        const std::vector<Range> whole{{0, launch.arguments[i].bytes.value_or(0)}};
        footprints[i].sources.clear();
        if (kernel.parameters[i].usage.may_read) footprints[i].reads = whole;
        if (kernel.parameters[i].usage.may_write) footprints[i].writes = whole;
    }
    for (Footprint& each : footprints) {
        for (auto* ranges : {&each.reads, &each.writes})
            std::erase_if(*ranges, [](const Range& range) { return range.size() == 0; });
    }
    return footprints;
}

}  // namespace clpipe
