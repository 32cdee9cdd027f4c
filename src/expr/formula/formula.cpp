#include "expr/formula/formula.hpp"

#include <algorithm>
#include <cstring>

#include "base/parallel.hpp"
#include "types/convert.hpp"

namespace clpipe {

Formula::Formula(const Expr& body, Shape extents, Type type, Frame& frame, Blame blame)
    : snapshot_(body, extents, frame),
      body_(Evaluator(snapshot_, {}).hoist(body, ~uint64_t{0})),
      extents_(std::move(extents)),
      type_(std::move(type)),
      blame_(std::move(blame)),
      program_(compile_formula(body_, extents_, type_, snapshot_)) {}

void Formula::produce(Range elements, std::byte* out) const {
    const uint64_t size = type_->size;
    Machine machine(program_ ? program_->registers : 0);
    for_each_piece(elements, block_length, [&](Range block) {
        machine.out = out + (block.begin - elements.begin) * size;
        if (type_->kind != TypeInfo::Kind::scalar) std::memset(machine.out, 0, block.size() * size);
        if (program_ && program_->run(machine, block)) return;
        for (uint64_t i = 0; i < block.size(); ++i)
            evaluate_element(body_, snapshot_, extents_, *type_, block.begin + i, machine.out + i * size,
                             blame_);
    });
}

void Formula::produce_all(const HostArray& into) const {
    constexpr uint64_t tasks_wanted = 64;
    const uint64_t count = into.layout.count();
    // Whole blocks are the fastest, unless that leaves cores idle.
    const uint64_t length =
        std::max(task_length(program_), std::min<uint64_t>(block_length, count / tasks_wanted));
    parallel_for(divide_up(count, length), core_count(), [&](uint64_t task) {
        produce({task * length, std::min((task + 1) * length, count)}, into.element(task * length));
    });
}

bool Formula::is_costly() const {
    constexpr uint64_t least_terms = 16;
    return !program_ || program_->terms >= least_terms;
}

void evaluate_element(const Expr& body, Frame& frame, const Shape& extents, const TypeInfo& type,
                      uint64_t element, std::byte* out, const Formula::Blame& blame) {
    try {
        const Value value = evaluate(body, frame, unflatten(element, extents));
        if (value.known()) store(value, type, out, body->span);
    } catch (const Failure& failure) {
        if (blame) blame(failure, element);
        throw;
    }
}

}  // namespace clpipe
