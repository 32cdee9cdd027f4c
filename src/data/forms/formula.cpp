#include <fmt/core.h>

#include <cstring>

#include "data/forms/forms.hpp"
#include "data/formula/block_program.hpp"
#include "data/formula/snapshot.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// What the indices of `formula` count through.
Shape index_extents(const FormulaData& formula, const DataRequest& request) {
    const DataTarget& target = request.target;
    const Shape& shape = target.layout.shape;
    if (formula.indices.size() == 1) return {target.layout.count()};
    if (formula.indices.size() == shape.size()) return shape;
    Diagnostic problem =
        error("formula-indices", formula.indices.empty() ? request.span : formula.indices.back().span,
              fmt::format("this formula has {} indices, but '{}' is {}", formula.indices.size(), target.name,
                          to_string(target.layout)));
    if (target.image)
        problem.note("as data an image is [depth, height, width, channel], without the axes that it lacks");
    if (target.layout.type->kind == TypeInfo::Kind::vector) {
        problem.note(fmt::format("lanes take no index; give them as {}(...)", target.layout.type->name));
    }
    fail(problem.help(shape.size() > 1
                          ? fmt::format("use one flat index, or {}: one for each axis", shape.size())
                          : "use one index, as in i -> 2 * i"));
}

/// Evaluates one element in the way of any other expression.
void evaluate_element(const Expr& body, Frame& frame, const Shape& extents, const DataTarget& target,
                      uint64_t element, std::byte* out) {
    try {
        const Value value = evaluate(body, frame, unflatten(element, extents));
        if (value.known()) store(value, *target.layout.type, out, body->span);
    } catch (const Failure& failure) {
        fail_at(failure, target, element);
    }
}

class FormulaSource final : public DataSource {
public:
    FormulaSource(const Expr& body, Shape extents, DataTarget target, Frame& frame)
        : snapshot_(body, extents, frame),
          body_(hoist_constants(body, snapshot_)),
          extents_(std::move(extents)),
          target_(std::move(target)),
          program_(compile_formula(body_, extents_, target_.layout.type, snapshot_)) {}

    void produce(Range elements, std::byte* out) const override {
        const TypeInfo& type = *target_.layout.type;
        const uint64_t length = std::min<uint64_t>(block_length, elements.size());
        Machine machine(program_ ? program_->registers : 0);
        machine.block = {0, length};
        if (program_) run(program_->constants, machine);
        for_each_piece(elements, length, [&](Range block) {
            machine.block = block;
            machine.out = out + (block.begin - elements.begin) * type.size;
            if (type.kind != TypeInfo::Kind::scalar) std::memset(machine.out, 0, block.size() * type.size);
            if (program_ && run(program_->instructions, machine)) return;
            for (uint64_t i = 0; i < block.size(); ++i) {
                evaluate_element(body_, snapshot_, extents_, target_, block.begin + i,
                                 machine.out + i * type.size);
            }
        });
    }

private:
    static bool run(const std::vector<Instruction>& instructions, Machine& machine) {
        return std::all_of(instructions.begin(), instructions.end(),
                           [&](const Instruction& each) { return each(machine); });
    }

    mutable Snapshot snapshot_;
    Expr body_;
    Shape extents_;
    DataTarget target_;
    std::optional<BlockProgram> program_;
};

}  // namespace

std::shared_ptr<const DataSource> open_form(const FormulaData& data, const DataRequest& request) {
    const DataTarget& target = request.target;
    Shape extents = index_extents(data, request);
    if (!request.checks_only)
        return std::make_shared<FormulaSource>(data.body, std::move(extents), target, request.frame);
    if (target.layout.count() == 0) return nullptr;
    Snapshot snapshot(data.body, std::nullopt, request.frame);
    std::vector<std::byte> scratch(target.layout.type->size);
    for (const uint64_t element : {uint64_t{0}, target.layout.count() - 1}) {
        evaluate_element(data.body, snapshot, extents, target, element, scratch.data());
    }
    return nullptr;
}

}  // namespace clpipe
