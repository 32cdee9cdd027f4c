#include <fmt/core.h>

#include "data/forms/forms.hpp"
#include "expr/formula/formula.hpp"
#include "formats/convert/elements.hpp"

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

Formula::Blame blame_in(const DataTarget& target) {
    return [target](const Failure& failure, uint64_t element) { fail_at(failure, target, element); };
}

std::shared_ptr<const DataSource> formula_source(const Expr& body, Shape extents, const DataTarget& target,
                                                 Frame& frame) {
    const auto formula = std::make_shared<const Formula>(body, std::move(extents), target.layout.type, frame,
                                                         blame_in(target));
    // Those who take data share it among the cores by its size, which for a product is far too coarse.
    constexpr uint64_t enough_tasks = 256;
    if (!formula->is_costly() || target.layout.count() < 2 || task_count(target.layout) >= enough_tasks)
        return source_of([formula](Range elements, std::byte* out) { formula->produce(elements, out); });
    const HostArray all = HostArray::allocate(target.layout);
    formula->produce_all(all);
    return array_source(all);
}

}  // namespace

std::shared_ptr<const DataSource> open_form(const FormulaData& data, const DataRequest& request) {
    const DataTarget& target = request.target;
    Shape extents = index_extents(data, request);
    if (!request.checks_only) return formula_source(data.body, std::move(extents), target, request.frame);
    if (target.layout.count() == 0) return nullptr;
    Snapshot snapshot(data.body, std::nullopt, request.frame);
    std::vector<std::byte> scratch(target.layout.type->size);
    for (const uint64_t element : {uint64_t{0}, target.layout.count() - 1}) {
        evaluate_element(data.body, snapshot, extents, *target.layout.type, element, scratch.data(),
                         blame_in(target));
    }
    return nullptr;
}

}  // namespace clpipe
