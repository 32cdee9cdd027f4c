#include "data/forms/forms.hpp"
#include "data/forms/lists.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

StoredData read_selection(const Selection& selection, const Expr& expr, Frame& frame) {
    const Type& whole = frame.shape(selection.slot).layout.type;
    const std::optional<Member>& member = selection.member;
    StoredData stored{{member ? member->type : whole, selection.region.shape},
                      nullptr,
                      "'" + selected_resource(expr)->name + to_string(selection.region) +
                          (member ? member->path : "") + "'",
                      expr->span};
    if (const auto array = frame.read(selection.slot, selection.region, expr->span)) {
        stored.source = pattern_source(member ? extract(*array, *member) : *array);
    }
    return stored;
}

/// One period of `{repeat: resource}`.
std::shared_ptr<const DataSource> repeat_stored(const StoredData& stored, const DataRequest& request) {
    const DataTarget period{layout_as(stored, request.target.layout.type), request.target.name, {}, {}};
    if (period.layout.count() == 0) {
        fail(error("wrong-count", stored.span, "the pattern has 0 values")
                 .help("use a slice that is not empty"));
    }
    const auto source = converted(stored, period);
    if (request.checks_only) return nullptr;
    const HostArray pattern = HostArray::allocate(period.layout);
    produce_all(*source, pattern);
    return pattern_source(pattern);
}

std::shared_ptr<const DataSource> open_values(const Expr& expr, const DataRequest& request, bool repeats) {
    const DataTarget& target = request.target;
    if (const ExprNode* resource = selected_resource(expr)) {
        const std::optional<Selection> selection = select(expr, request.frame);
        if (!selection) {
            request.frame.read_some(resource->slot, expr->span);
            return nullptr;
        }
        // One element, such as `total[0]`, is a value like any other.
        if (!selection->region.shape.empty()) {
            StoredData stored = read_selection(*selection, expr, request.frame);
            return repeats ? repeat_stored(stored, request) : converted(std::move(stored), target);
        }
    }
    const Value value = evaluate(expr, request.frame);
    if (is_list(value)) {
        const Listed list{&value, expr.get()};
        return pattern_source(repeats ? listed_pattern(list, target) : listed_elements(list, target));
    }
    if (!value.known()) return nullptr;
    if (const auto* text = std::get_if<Text>(&value.data)) {
        fail(error("wrong-type", expr->span, "expected data, but this is the text \"" + text->text + "\"")
                 .help("to load a file, write {file: PATH}"));
    }
    const HostArray element = HostArray::allocate({target.layout.type, {}});
    store(value, *target.layout.type, element.data(), expr->span);
    return pattern_source(element);
}

}  // namespace

std::shared_ptr<const DataSource> open_form(const ValueData& data, const DataRequest& request) {
    return open_values(data.value, request, false);
}

std::shared_ptr<const DataSource> open_form(const RepeatData& data, const DataRequest& request) {
    return open_values(data.pattern, request, true);
}

}  // namespace clpipe
