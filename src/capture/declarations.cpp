#include "capture/declarations.hpp"

#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "expr/parse.hpp"

namespace clpipe::capture {
namespace {

/// From the slowest axis to x, without the channel.
std::vector<Range> pixel_ranges(const Area& area, const ImageInfo& image) {
    const uint64_t pixel = image.format.pixel_bytes();
    const Size3 first{area.offset % area.row_pitch / pixel, area.offset % area.slice_pitch / area.row_pitch,
                      area.offset / area.slice_pitch};
    std::vector<Range> ranges;
    for (unsigned axis = dimensions_of(image.kind); axis-- > 0;)
        ranges.push_back({first[axis], first[axis] + area.size[axis] / (axis == 0 ? pixel : 1)});
    return ranges;
}

std::vector<Range> ranges_of(const Area& piece, const DeclaredMemory& declared) {
    if (declared.memory->image) return pixel_ranges(piece, *declared.memory->image);
    const uint64_t element = declared.layout.type->size;
    if (piece.is_contiguous()) return {{piece.offset / element, piece.hull().end / element}};
    const uint64_t row = piece.offset / piece.row_pitch;
    const uint64_t column = piece.offset % piece.row_pitch / element;
    return {{row, row + piece.size[1]}, {column, column + piece.size[0] / element}};
}

}  // namespace

bool has_plain_value(const Type& type) {
    if (type->is_union || type->kind == TypeInfo::Kind::unshareable) return false;
    return (!type->element || has_plain_value(type->element)) &&
           std::ranges::all_of(type->fields, [](const Field& each) {
               return !each.name.empty() && has_plain_value(each.type);
           });
}

YamlOutput sizes_yaml(std::span<const uint64_t> sizes, DraftStep* step) {
    YamlOutput list = YamlOutput::list();
    for (const uint64_t each : sizes)
        list.children.emplace_back(step != nullptr ? step->number(each) : std::to_string(each));
    return sizes.size() == 1 ? list.children[0] : list;
}

std::vector<Area> rows_in(const Area& area) {
    std::vector<Area> rows(area.size[1] * area.size[2], area);
    for (size_t i = 0; i < rows.size(); ++i) {
        rows[i].offset = area.row_start(i);
        rows[i].size = {area.size[0], 1, 1};
    }
    return rows;
}

std::vector<Area> DeclaredMemory::pieces(const Area& area) const {
    if (memory->image || area.is_contiguous()) return {area};
    if (layout.shape.size() != 2 || layout.shape[1] * layout.type->size != area.row_pitch ||
        area.slice_pitch % area.row_pitch != 0 ||
        area.offset % area.row_pitch + area.size[0] > area.row_pitch)
        return rows_in(area);
    std::vector<Area> slices(area.size[2], area);
    for (size_t i = 0; i < slices.size(); ++i) {
        slices[i].offset += i * area.slice_pitch;
        slices[i].size[2] = 1;
    }
    return slices;
}

std::string DeclaredMemory::slice(const Area& piece, DraftStep& step) const {
    if (piece.bytes() == layout.bytes()) return name;
    std::string axes;
    for (const Range& range : ranges_of(piece, *this)) {
        axes += (axes.empty() ? "" : ", ") + step.number(range.begin);
        axes += ":" + step.number(range.end);
    }
    // A single index would count the values of the flattened image, and not its pixels.
    const bool names_channels =
        memory->image && dimensions_of(memory->image->kind) == 1 && layout.shape.size() == 2;
    return fmt::format("{}[{}{}]", name, axes, names_channels ? ", :" : "");
}

Shape DeclaredMemory::shape_of(const Area& piece) const {
    if (piece.bytes() == layout.bytes()) return layout.shape;
    Shape shape;
    for (const Range& range : ranges_of(piece, *this)) shape.push_back(range.size());
    if (memory->image && shape.size() < layout.shape.size()) shape.push_back(layout.shape.back());
    return shape;
}

MemoryDeclarations::MemoryDeclarations(std::span<const Operation* const> operations,
                                       std::span<const CapturedSource* const> sources)
    : sources_(sources) {
    for (const Operation* operation : operations) {
        if (operation->kind == Operation::Kind::launch) note_launch(*operation);
        if (operation->area.memory != nullptr) note(operation->area);
        if (operation->kind != Operation::Kind::copy) continue;
        note(operation->source);
        demands_[operation->area.memory].partners.push_back(operation->source.memory);
        demands_[operation->source.memory].partners.push_back(operation->area.memory);
    }
}

void MemoryDeclarations::note(const Area& area) {
    Demands& demands = demands_[area.memory];
    // A copy may have to be cut into rows for its other side's sake.
    for (const uint64_t each : {area.offset, area.size[0], area.row_pitch, area.slice_pitch})
        demands.granule = std::gcd(demands.granule, each);
    if (!area.is_contiguous() && demands.row_pitch == 0) demands.row_pitch = area.row_pitch;
}

void MemoryDeclarations::note_launch(const Operation& launch) {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const TracedMemory* memory = launch.arguments[i].memory();
        if (memory == nullptr) continue;
        const Parameter& parameter = launch.kernel->info->parameters[i];
        note(memory->whole);
        Demands& demands = demands_[memory->whole.memory];
        demands.may_be_written =
            demands.may_be_written || (parameter.usage.may_write && !parameter.usage.write && !memory->image);
        if (demands.name.empty()) demands.name = parameter.name;
        const auto is_same = [&](const Type& each) {
            return each == parameter.type || same_type(*each, *parameter.type);
        };
        if (parameter.type && std::ranges::none_of(demands.types, is_same))
            demands.types.push_back(parameter.type);
    }
}

/// A struct needs a name that means the same in every source, and files that hold all of its bytes.
bool MemoryDeclarations::can_name(const Type& type) const {
    if (type->is_numeric()) return true;
    if (type->kind != TypeInfo::Kind::record || !has_plain_value(type)) return false;
    bool is_named = false;
    for (const CapturedSource* source : sources_) {
        const auto named = source->info->types.find(type->name);
        if (named != source->info->types.end() && !same_type(*named->second, *type)) return false;
        is_named = is_named || named != source->info->types.end();
    }
    return is_named;
}

ArrayLayout MemoryDeclarations::layout_for(const TracedMemory& memory) {
    if (memory.image) return memory.image->layout();
    const Demands& demands = demands_[&memory];
    std::vector<Type> wanted = demands.types;
    for (size_t i = 0; wanted.empty() && i < demands.partners.size(); ++i) {
        const TracedMemory& partner = *demands.partners[i];
        wanted = partner.image ? std::vector{partner.image->layout().type} : demands_[&partner].types;
    }
    std::vector<Type> candidates;
    for (Type type : wanted) {
        for (; type; type = type->element) {
            if (std::ranges::all_of(wanted, [&](const Type& each) { return points_at(*each, *type); }))
                candidates.push_back(type);
        }
    }
    // Where the kernels disagree, only integers are sure to keep and to compare every bit.
    if (!wanted.empty() && std::ranges::all_of(wanted, [](const Type& each) { return each->size % 4 == 0; }))
        candidates.push_back(numeric_type(Scalar::u32));
    candidates.push_back(numeric_type(Scalar::u8));
    const uint64_t bytes = memory.whole.bytes();
    const Type type = *std::ranges::find_if(candidates, [&](const Type& each) {
        return each->size > 0 && std::gcd(demands.granule, bytes) % each->size == 0 && can_name(each);
    });
    if (demands.row_pitch == 0 || bytes % demands.row_pitch != 0) return {type, {bytes / type->size}};
    return {type, {bytes / demands.row_pitch, demands.row_pitch / type->size}};
}

std::string MemoryDeclarations::new_name(std::string wanted) {
    if (!is_usable_name(wanted)) wanted = is_usable_name(wanted + "_") ? wanted + "_" : "data";
    std::string name = wanted;
    while (names_.contains(name)) name = fmt::format("{}_{}", wanted, ++names_[wanted]);
    names_[name] = 1;
    return name;
}

DeclaredMemory& MemoryDeclarations::of(const TracedMemory& memory, size_t now) {
    if (const auto known = by_memory_.find(&memory); known != by_memory_.end()) return *known->second;
    if (memory.over != nullptr) of(*memory.over, now).is_fresh = false;
    const std::string& named = demands_[&memory].name;
    const std::string name = !named.empty() ? named : memory.image ? "image" : "buffer";
    DeclaredMemory fresh{.layout = layout_for(memory), .memory = &memory};
    std::vector<DeclaredMemory*>& alike = alike_[fmt::format(
        "{} {} {} {} {}", static_cast<uint32_t>(memory.made), name, to_string(fresh.layout), memory.flags,
        memory.image ? to_string(memory.image->format) + std::string(name_of(memory.image->kind)) : "")];
    const auto is_free = [&](const DeclaredMemory* each) {
        const auto& released = each->memory->released_after;
        return released && *released <= now && !each->memory->outlives_release &&
               each->memory->over == nullptr && memory.over == nullptr && !memory.outlives_release;
    };
    if (const auto free = std::ranges::find_if(alike, is_free); free != alike.end()) {
        (*free)->memory = &memory;
        return *(by_memory_[&memory] = *free);
    }
    fresh.name = new_name(name);
    DeclaredMemory* const added = &declared_.emplace_back(std::move(fresh));
    if (memory.released_after) alike.push_back(added);
    return *(by_memory_[&memory] = added);
}

YamlOutput MemoryDeclarations::yaml_of(const DeclaredMemory& declared) const {
    const TracedMemory& memory = *declared.memory;
    YamlOutput yaml = YamlOutput::mapping().on_one_line();
    if (const std::optional<ImageInfo>& image = memory.image) {
        yaml.add("order", std::string(image->format.order->name))
            .add("type", std::string(image->format.type->name));
        yaml.add("size", sizes_yaml(std::span(image->size).first(dimensions_of(image->kind))));
        if (image->kind != ImageKind::image2d) yaml.add("kind", std::string(name_of(image->kind)));
        if (memory.over != nullptr) yaml.add("over", by_memory_.at(memory.over)->name);
    } else {
        yaml.add("type", declared.layout.type->name).add("shape", sizes_yaml(declared.layout.shape));
    }
    if ((memory.flags & CL_MEM_READ_ONLY) != 0 && !demands_.at(&memory).may_be_written)
        yaml.add("access", "read_only");
    if ((memory.flags & CL_MEM_WRITE_ONLY) != 0) yaml.add("access", "write_only");
    if (declared.init) yaml.add("init", *declared.init);
    return yaml;
}

}  // namespace clpipe::capture
