#include "tune/space.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clpipe {
namespace {

constexpr uint64_t most_allowed = 4'000'000;

std::optional<uint64_t> number_of_defaults(const Space& space, const std::vector<Param>& params) {
    uint64_t number = 0;
    for (const ParamAxis& axis : space.axes) {
        const Param* param = find_param(params, axis.name.text);
        const std::string wanted = to_string(param != nullptr ? param->value : Value::boolean(false));
        const auto found =
            std::ranges::find_if(axis.values, [&](const Value& value) { return to_string(value) == wanted; });
        if (found == axis.values.end()) return std::nullopt;
        number = number * axis.values.size() + (found - axis.values.begin());
    }
    return space.allows(number) ? std::optional(number) : std::nullopt;
}

}  // namespace

bool Space::allows(uint64_t number) const {
    return std::ranges::binary_search(allowed, number);
}

Space written_space(const Document& document, const Request& request) {
    Space space{document.tune->space};
    if (find_param(document.params, specialize_axis) != nullptr) return space;
    const auto is_its_axis = [](const ParamAxis& axis) { return axis.name.text == specialize_axis; };
    if (request.build.never_specialize) std::erase_if(space.axes, is_its_axis);
    if (request.build.specialize && std::ranges::none_of(space.axes, is_its_axis))
        space.axes.push_back(
            {{std::string(specialize_axis), {}}, {Value::boolean(false), Value::boolean(true)}});
    return space;
}

Space allowed_space(const Document& document, const Request& request, const std::vector<Param>& params,
                    const DeviceProfile& device) {
    Space space = written_space(document, request);
    for (const Param& param : params) {
        const auto axis = std::ranges::find_if(
            space.axes, [&](const ParamAxis& each) { return each.name.text == param.name.text; });
        if (axis == space.axes.end()) {
            space.problem.push_back(param);
        } else if (sets_param(request, document, param.name.text)) {
            axis->values = {param.value};
            space.held.push_back(param);
        }
    }
    std::vector<Expr> conditions;
    for (const Condition& each : document.constraints) {
        Diagnostics().attempt([&] {
            conditions.push_back(
                ParamScope(space.axes, space.problem, document.lets, &device).bind(each.test, ""));
        });
    }
    const Span& place = document.tune->span;
    space.allowed = sift(space.axes, conditions, most_allowed + 1, place);
    if (space.allowed.size() > most_allowed) {
        fail(
            error("space-too-large", place,
                  fmt::format("the constraints allow more than the limit of {} configurations", most_allowed))
                .help("use fewer values, or add `constraints`"));
    }
    if (space.allowed.empty()) {
        fail(error("empty-space", place,
                   fmt::format("none of the {} combinations meets the constraints", space.combinations()))
                 .note("they start here", conditions[0]->span)
                 .help("`clpipe validate` with --set names the constraint that one combination fails"));
    }
    space.defaults = number_of_defaults(space, params);
    return space;
}

}  // namespace clpipe
