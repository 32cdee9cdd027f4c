#include "formats/convert/elements.hpp"

#include <algorithm>
#include <cstring>

#include "base/parallel.hpp"

namespace clpipe {
namespace {

constexpr uint64_t pieces_per_task = 16;

/// Fields are visited in the order of their offsets, and `end` is where the last one ended.
void find_gaps(const TypeInfo& type, uint64_t offset, uint64_t& end, std::vector<Range>& gaps) {
    if (type.kind == TypeInfo::Kind::record && !type.is_union) {
        for (const Field& field : type.fields) find_gaps(*field.type, offset + field.offset, end, gaps);
    } else if (type.kind == TypeInfo::Kind::array && type.element->kind != TypeInfo::Kind::scalar) {
        for (uint64_t i = 0; i < type.count; ++i) {
            find_gaps(*type.element, offset + i * type.element->size, end, gaps);
        }
    } else {
        if (offset > end) gaps.push_back({end, offset});
        end = offset + (type.element ? type.count * type.element->size : type.size);
    }
}

class FunctionSource final : public DataSource {
public:
    explicit FunctionSource(std::function<void(Range, std::byte*)> produce) : produce_(std::move(produce)) {}
    void produce(Range elements, std::byte* out) const override { produce_(elements, out); }

private:
    std::function<void(Range, std::byte*)> produce_;
};

}  // namespace

Padding::Padding(const TypeInfo& type) : element_size_(type.size) {
    uint64_t end = 0;
    find_gaps(type, 0, end, gaps_);
    if (end < type.size) gaps_.push_back({end, type.size});
}

void Padding::clear(std::byte* elements, uint64_t count) const {
    for (uint64_t i = 0; !empty() && i < count; ++i) {
        for (const Range& gap : gaps_) std::memset(elements + i * element_size_ + gap.begin, 0, gap.size());
    }
}

ArrayLayout unpacked(ArrayLayout layout) {
    while (layout.type->element) {
        layout.shape.push_back(layout.type->count);
        layout.type = Type(layout.type->element);
    }
    return layout;
}

void fail_at(const Failure& failure, const DataTarget& target, uint64_t element, const std::string& member) {
    const Shape& shape = target.layout.shape;
    // The name of a field's target is like "particles.pos".
    const size_t field = target.name.ends_with(']') ? std::string::npos : target.name.find('.');
    std::string name = target.name;
    if (!shape.empty()) name.insert(std::min(field, name.size()), to_string(unflatten(element, shape)));
    Diagnostic diagnostic = failure.diagnostic();
    diagnostic.message += ", at " + name + member;
    fail(diagnostic);
}

uint64_t piece_length(uint64_t element_size) {
    constexpr uint64_t piece_bytes = 64 << 10;
    return std::max<uint64_t>(piece_bytes / std::max<uint64_t>(element_size, 1), 1);
}

uint64_t task_count(const ArrayLayout& layout) {
    return divide_up(layout.count(), pieces_per_task * piece_length(layout.type->size));
}

void for_each_task(const ArrayLayout& layout, const std::function<void(uint64_t, Range)>& work) {
    const uint64_t length = pieces_per_task * piece_length(layout.type->size);
    const uint64_t tasks = task_count(layout);
    parallel_for(tasks, tasks > 1 ? core_count() : 1, [&](uint64_t task) {
        work(task, {task * length, std::min((task + 1) * length, layout.count())});
    });
}

std::shared_ptr<const DataSource> source_of(std::function<void(Range, std::byte*)> produce) {
    return std::make_shared<FunctionSource>(std::move(produce));
}

void produce_all(const DataSource& source, const HostArray& into) {
    source.prepare();
    for_each_task(into.layout,
                  [&](uint64_t, Range elements) { source.produce(elements, into.element(elements.begin)); });
}

}  // namespace clpipe
