#include <fmt/core.h>

#include <cstring>
#include <numeric>

#include "base/words.hpp"
#include "data/forms/forms.hpp"
#include "expr/array_functions.hpp"
#include "expr/arrays.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

class PatternSource final : public DataSource {
public:
    explicit PatternSource(HostArray pattern)
        : pattern_(std::move(pattern)), padding_(*pattern_.layout.type) {}

    void produce(Range elements, std::byte* out) const override {
        if (elements.size() == 0) return;
        const uint64_t size = pattern_.layout.type->size;
        const uint64_t period = pattern_.layout.count();
        const uint64_t phase = elements.begin % period;
        const uint64_t head = std::min(period - phase, elements.size());
        uint64_t done = std::min(period, elements.size());
        std::memcpy(out, pattern_.element(phase), head * size);
        std::memcpy(out + head * size, pattern_.data(), (done - head) * size);
        padding_.clear(out, done);
        // Doubling what is there copies a short pattern as fast as a long one.
        for (uint64_t run = done; done < elements.size(); done += run) {
            if (run < piece_length(size)) run = done;
            std::memcpy(out + done * size, out, std::min(run, elements.size() - done) * size);
        }
    }

    std::span<const std::byte> uniform_element() const override {
        return pattern_.layout.count() == 1 ? pattern_.bytes() : std::span<std::byte>();
    }

private:
    HostArray pattern_;
    Padding padding_;
};

/// A value with the expression that it came from, so that an error can point at one item.
struct Listed {
    const Value* value = nullptr;
    /// The enclosing list's expression, if the item was computed and not written out.
    const ExprNode* source = nullptr;
};

using Items = std::vector<Listed>;

/// True for `[1, 2]`; false for a vector or a struct, which is one element.
bool is_list(const Value& value) {
    const Composite* parts = value.parts();
    return parts != nullptr && parts->names.empty() &&
           (!parts->type || parts->type->kind == TypeInfo::Kind::array);
}

Listed listed_item(Listed list, size_t index) {
    const Value* item = &list.value->parts()->items[index];
    const bool has_nodes = list.source->kind == ExprNode::Kind::list &&
                           list.source->operands.size() == list.value->parts()->items.size();
    return {item, has_nodes ? list.source->operands[index].get() : list.source};
}

/// The lengths of the list, of its first item, of that one's first item, and so on.
Shape nesting_of(const Value& list) {
    Shape shape;
    for (const Value* first = &list; first != nullptr && is_list(*first);) {
        const std::vector<Value>& items = first->parts()->items;
        shape.push_back(items.size());
        first = items.empty() ? nullptr : items.data();
    }
    return shape;
}

bool starts_with_number(const Value& value) {
    if (!is_list(value)) return value.parts() == nullptr;
    return !value.parts()->items.empty() && starts_with_number(value.parts()->items[0]);
}

void add_items(Listed list, std::span<const uint64_t> shape, Items& items) {
    if (shape.empty()) return items.push_back(list);
    const uint64_t count = is_list(*list.value) ? list.value->parts()->items.size() : 1;
    if (count != shape[0] || !is_list(*list.value)) {
        fail(
            error("wrong-count", list.source->span,
                  fmt::format("this row has {}, but the first row has {}", counted(count, "value"), shape[0]))
                .help("make every row a list of the same length"));
    }
    for (size_t i = 0; i < count; ++i) add_items(listed_item(list, i), shape.subspan(1), items);
}

/// What lies `shape.size()` levels down in `list`.
Items items_of(Listed list, const Shape& shape) {
    Items items;
    add_items(list, shape, items);
    return items;
}

bool are_numbers(const Items& items) {
    return std::all_of(items.begin(), items.end(),
                       [](Listed item) { return item.value->parts() == nullptr; });
}

/// Stores `items` as consecutive `parts` of consecutive elements, starting over when they run out.
HostArray store_items(const Items& items, const std::vector<Member>& parts, uint64_t count,
                      const DataTarget& target) {
    HostArray array = HostArray::allocate({target.layout.type, {count}});
    for (uint64_t i = 0; i < count * parts.size(); ++i) {
        const Listed& item = items[i % items.size()];
        const Member& part = parts[i % parts.size()];
        const uint64_t element = i / parts.size();
        if (!item.value->known()) continue;
        try {
            store(*item.value, *part.type, array.element(element) + part.offset, item.source->span);
        } catch (const Failure& failure) {
            if (element >= target.layout.count()) throw;
            fail_at(failure, target, element, part.path);
        }
    }
    return array;
}

Diagnostic wrong_count(uint64_t given, uint64_t needed, const DataTarget& target, const Span& span) {
    return error("wrong-count", span,
                 fmt::format("this list has {}, but '{}' is {} and takes {}", counted(given, "value"),
                             target.name, to_string(target.layout), needed));
}

[[noreturn]] void fail_with_counts(const Items& items, const DataTarget& target, const Span& span) {
    const Type& type = target.layout.type;
    const bool are_scalars = are_numbers(items);
    const uint64_t needed = saturating_multiply(target.layout.count(), are_scalars ? leaf_count(*type) : 1);
    Diagnostic problem = wrong_count(items.size(), needed, target, span);
    if (are_scalars && type->kind == TypeInfo::Kind::vector && items.size() == type->count) {
        fail(problem.help(fmt::format("for the same vector in every element, write {}(...)", type->name)));
    }
    fail(problem.help("list every value, or repeat a pattern with {repeat: [...]}"));
}

/// The elements of `target` from a nested or flat list.
HostArray listed_elements(Listed list, const DataTarget& target) {
    const Type& type = target.layout.type;
    const uint64_t count = target.layout.count();
    const uint64_t scalars = leaf_count(*type);
    const Shape nesting = nesting_of(*list.value);
    const Span& span = list.source->span;
    const auto check_nesting = [&](const Shape& shape, const Shape& element_axes) {
        check_shape(shape, element_axes, target, {}, "this list has the shape " + to_string(nesting), span);
    };
    // The deepest level that has one item for each element. For a single element that may be the list itself.
    Shape outer = nesting;
    while (scalars > 1 && !outer.empty() && element_count(outer) != count) outer.pop_back();
    const bool has_numbers = starts_with_number(*list.value);
    if (element_count(outer) == count && (!outer.empty() || has_numbers)) {
        const Items elements = items_of(list, outer);
        if (scalars == 1 || !are_numbers(elements)) {
            check_nesting(outer, {});
            return store_items(elements, {{type, 0, ""}}, count, target);
        }
    }
    // The fields of a struct differ in length, so the lists inside its elements are not rows.
    Shape rows = nesting;
    if (has_numbers && type->kind == TypeInfo::Kind::record && rows.size() > 1) {
        rows.resize(std::clamp<size_t>(target.layout.shape.size(), 1, rows.size() - 1));
    }
    const Items items = items_of(list, rows);
    if (!are_numbers(items) || items.size() != saturating_multiply(count, scalars))
        fail_with_counts(items, target, span);
    check_nesting(nesting, {scalars});
    return store_items(items, leaves_of(type), count, target);
}

/// One period of `{repeat: list}`. For a vector type, a flat list fills x, y, z and w in turn.
HostArray listed_pattern(Listed list, const DataTarget& target) {
    const Type& type = target.layout.type;
    const uint64_t scalars = leaf_count(*type);
    const Shape nesting = nesting_of(*list.value);
    const Items items = items_of(list, scalars == 1 || nesting.empty() ? nesting : Shape{nesting[0]});
    if (items.empty()) {
        fail(error("wrong-count", list.source->span, "the pattern has 0 values").help("list at least one"));
    }
    if (!are_numbers(items)) return store_items(items, {{type, 0, ""}}, items.size(), target);
    return store_items(items, leaves_of(type), std::lcm(items.size(), scalars) / scalars, target);
}

StoredData read_selection(const Selection& selection, const Expr& expr, Frame& frame) {
    const Type& whole = frame.shape(selection.slot).layout.type;
    const std::optional<Member>& member = selection.member;
    StoredData stored{{member ? member->type : whole, selection.region.shape},
                      nullptr,
                      "'" + selected_resource(expr)->name + to_string(selection.region) +
                          (member ? member->path : "") + "'",
                      expr->span};
    if (const auto array = frame.read(selection.slot, selection.region, expr->span)) {
        stored.source = array_source(member ? extract(*array, *member) : *array);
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
    return array_source(pattern);
}

/// Arithmetic on arrays that has a value for each element of the target is a formula like any other.
std::shared_ptr<const DataSource> open_as_formula(const Itemwise& array, const DataRequest& request) {
    const Span& span = array.element->span;
    check_shape(array.shape, {}, request.target, {}, "this list has the shape " + to_string(array.shape),
                span);
    return request.checks_only ? nullptr : open_form(FormulaData{{Name{}}, array.element}, request);
}

/// `source` is null in a dry run.
std::shared_ptr<const DataSource> open_packed(const ArrayLayout& layout,
                                              std::shared_ptr<const DataSource> source,
                                              const DataTarget& target, const Span& span) {
    const uint64_t given = layout.count() * leaf_count(*layout.type);
    const uint64_t needed = saturating_multiply(target.layout.count(), leaf_count(*target.layout.type));
    if (layout.type->is_numeric() && given != needed) fail(wrong_count(given, needed, target, span));
    return converted({layout, std::move(source), "this list", span}, target);
}

/// Holding all the sums in 8 bytes each would take longer than adding them twice.
std::shared_ptr<const DataSource> open_running_sums(const ExprNode& call, const DataRequest& request) {
    const auto sums =
        stream_running_sums(computed(Evaluator(request.frame, {}).itemwise(call.operands[0])), call.span);
    if (!sums) return nullptr;
    return open_packed(sums->layout, sums->produce ? source_of(sums->produce) : nullptr, request.target,
                       call.span);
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
    const TypeInfo& type = *target.layout.type;
    if (!repeats && type.is_numeric() && expr->function == find_function("cumsum"))
        return open_running_sums(*expr, request);
    const Itemwise array = Evaluator(request.frame, {}).itemwise(expr);
    if (!repeats && array.is_pending() && type.is_numeric() && array.lanes == type.count &&
        element_count(array.shape) == target.layout.count())
        return open_as_formula(array, request);
    const Value value = computed(array);
    if (const Packed* list = value.packed()) {
        // Only a list lets its numbers run on through the fields of a struct, or through a pattern.
        if (!repeats && (type.is_numeric() || !list->array.layout.type->is_numeric()))
            return open_packed(list->array.layout, value.known() ? array_source(list->array) : nullptr,
                               target, expr->span);
        if (!value.known()) return nullptr;
    }
    if (is_list(value)) {
        const Listed list{&value, expr.get()};
        return array_source(repeats ? listed_pattern(list, target) : listed_elements(list, target));
    }
    if (!value.known()) return nullptr;
    if (const auto* text = std::get_if<Text>(&value.data)) {
        fail(error("wrong-type", expr->span, "expected data, but this is the text \"" + text->text + "\"")
                 .help("to load a file, write {file: PATH}"));
    }
    const HostArray element = HostArray::allocate({target.layout.type, {}});
    store(value, *target.layout.type, element.data(), expr->span);
    return array_source(element);
}

}  // namespace

std::shared_ptr<const DataSource> array_source(HostArray array) {
    return std::make_shared<PatternSource>(std::move(array));
}

std::shared_ptr<const DataSource> open_form(const ValueData& data, const DataRequest& request) {
    return open_values(data.value, request, false);
}

std::shared_ptr<const DataSource> open_form(const RepeatData& data, const DataRequest& request) {
    return open_values(data.pattern, request, true);
}

}  // namespace clpipe
