#include "execute/host/kept_data.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "data/source.hpp"
#include "opencl/program/disk_cache.hpp"

namespace clpipe {
namespace {

std::string_view chars_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string type_signature(const Type& type) {
    if (!type) return "";
    std::string text =
        fmt::format("({} {} {} {}", type->name, type->size, type->count, type_signature(type->element));
    for (const Field& field : type->fields)
        text += fmt::format(" {}@{}{}", field.name, field.offset, type_signature(field.type));
    return text + ")";
}

std::string layout_signature(const ArrayLayout& layout) {
    return type_signature(layout.type) + to_string(layout.shape);
}

std::string value_signature(const Value& value) {
    if (const Packed* list = value.packed())
        return layout_signature(list->array.layout) + cache_key({chars_of(list->array.bytes())});
    const Composite* parts = value.parts();
    const std::string type = type_signature(type_of(value));
    if (parts == nullptr) return fmt::format("{}{} {}", type, value.data.index(), to_string(value));
    std::string items = fmt::format("{}{}", type, parts->names);
    for (const Value& item : parts->items) items += value_signature(item) + '\0';
    return cache_key({items});
}

/// They could then pass data to each other, through their variables, `rand` or a file.
bool has_several_host_steps(const Pipeline& pipeline) {
    return std::ranges::count_if(pipeline.steps, [&](const Step& step) {
               const auto* run = std::get_if<RunStep>(&step.action);
               return run != nullptr && pipeline.kernels[run->kernel].info->host;
           }) > 1;
}

std::string view_signature(const View& view) {
    return to_string(view.region.parent) + to_string(view.region) + (view.member ? view.member->path : "");
}

}  // namespace

KeptData::KeptData(Run& run) : run_(run) {
    for (const Resource& each : run.pipeline.resources) {
        const std::string format = each.image ? to_string(each.image->format) : "";
        keys_.push_back(cache_key({each.name.text, layout_signature(each.layout), format}));
    }
    // The key of a buffer does not cover the format of an image that shares its memory.
    for (const Resource& each : run.pipeline.resources) {
        if (each.over) forget(*each.over);
    }
}

bool KeptData::describe(const Expr& expr, const WalkState& state, std::string& text) {
    text += '\0';
    if (!expr) return true;
    const ExprNode& node = *expr;
    if (node.kind == ExprNode::Kind::variable) return false;
    if (node.kind == ExprNode::Kind::resource) {
        if (node.slot >= first_slice_slot) return false;
        const std::string& key = key_of(state.resource(Slot(node.slot)));
        text += key;
        return !key.empty();
    }
    text += fmt::format("{} {} {} {} {} {}{}", static_cast<int>(node.kind), static_cast<int>(node.op),
                        node.slot, node.name, node.operands.size(), type_signature(node.type),
                        node.kind == ExprNode::Kind::constant ? value_signature(node.value) : "");
    return std::ranges::all_of(node.operands, [&](const Expr& each) { return describe(each, state, text); });
}

bool KeptData::describe(const DataSpec& spec, const WalkState& state, std::string& text) {
    // Its place stands for all that is written there and is no expression.
    if (!spec.span || std::holds_alternative<GivenData>(spec.form)) return false;
    text += spec.span.where();
    bool is_known = true;
    walk_data(
        spec,
        [&](const Expr& expr, const std::vector<Name>&) {
            is_known = is_known && describe(expr, state, text);
        },
        [](const FileData&) {});
    return is_known;
}

bool KeptData::describe(const Command& command, std::string& text) {
    for (const ViewUse& use : command.views()) {
        if (key_of(use.view->resource).empty()) return false;
        text += key_of(use.view->resource) + view_signature(*use.view);
    }
    if (std::holds_alternative<Fill>(command.work)) {
        text += opened_.second;
        return opened_.first == command.step;
    }
    const auto* launch = std::get_if<Launch>(&command.work);
    if (launch == nullptr) return true;
    const Kernel& kernel = run_.pipeline.kernels[launch->kernel];
    const Program& program = run_.pipeline.programs[kernel.program];
    if (run_.options.measured[command.step->id] || program.has_state()) return false;
    if (launch->on_host && has_several_host_steps(run_.pipeline)) return false;
    const NDRange& range = launch->range;
    text += fmt::format("{} {} {} {} {} {}", cache_key({program.source.text, program.source.options}),
                        kernel.info->name, range.dimensions, range.global, range.local.value_or(Size3{}),
                        range.offset);
    for (const Argument& each : launch->arguments) {
        if (each.kind == Binding::Kind::sampler) return false;
        text += fmt::format("{} {} {}", static_cast<int>(each.kind), each.local_bytes, chars_of(each.value));
    }
    return true;
}

std::shared_ptr<const DataSource> KeptData::open(const DataToOpen& data, const DataTarget& target,
                                                 WalkState& state) {
    opened_ = {};
    std::string text = fmt::format("{} {} {}", layout_signature(target.layout), target.rounds,
                                   target.image ? to_string(*target.image) : "");
    for (const DataFile& file : data.files) text += file.path.string() + '\0';
    if (!state.loops().empty() || !describe(*data.spec, state, text))
        return open_data(*data.spec, target, state);
    opened_ = {&data.step, cache_key({text})};
    if (run_.options.measured[data.step.id]) return open_data(*data.spec, target, state);
    if (const auto known = find(opened_.second, target.layout)) return array_source(*known);
    auto source = open_data(*data.spec, target, state);
    if (!source->uniform_element().empty() || !has_room_for(target.layout)) return source;
    const HostArray array = HostArray::allocate(target.layout);
    produce_all(*source, array);
    return array_source(made_[opened_.second] = array);
}

bool KeptData::takes_over(const Command& command, const WalkState& state) {
    if (!std::ranges::any_of(command.touches, &Touch::writes)) return false;
    std::string text;
    const std::string key = state.loops().empty() && describe(command, text) ? cache_key({text}) : "";
    opened_ = {};
    for (const Touch& touch : command.touches) {
        std::string& written = key_of(touch.resource);
        if (touch.writes) written = key.empty() || written.empty() ? "" : cache_key({key, written});
    }
    // In any other run, commands may be waiting in the backlog.
    if (key.empty() || !std::holds_alternative<Launch>(command.work) || !run_.session.is_serial())
        return false;
    results_.clear();
    for (const ViewUse& use : command.views()) {
        if (use.writes && use.view->region.count() > 0)
            results_.emplace_back(*use.view, cache_key({key, std::to_string(results_.size())}));
    }
    return true;
}

void KeptData::restore_or(const Placement& placement, const std::function<void()>& launch) {
    std::vector<HostArray> known;
    for (const auto& [view, key] : results_) {
        if (auto array = find(key, layout_of(view, run_.pipeline))) known.push_back(*array);
    }
    if (known.size() == results_.size()) {
        for (size_t i = 0; i < known.size(); ++i)
            run_.session.fill({}, results_[i].first, *array_source(known[i]));
        return run_.session.wait({&placement, {}});
    }
    launch();
    for (const auto& [view, key] : results_) {
        if (has_room_for(layout_of(view, run_.pipeline))) made_[key] = run_.session.read({}, view);
    }
}

/// Mapped, so that all the workers share one copy.
std::optional<HostArray> KeptData::find(const std::string& key, const ArrayLayout& layout) const {
    const int file = ::open((run_.options.kept / key).c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return std::nullopt;
    const uint64_t size = layout.bytes();
    const bool fits = lseek(file, 0, SEEK_END) == static_cast<off_t>(size);
    void* bytes = fits ? mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED) return std::nullopt;
    return HostArray{layout,
                     {static_cast<std::byte*>(bytes), [size](std::byte* start) { munmap(start, size); }}};
}

/// The first run to pass keeps all that no tuned param changes, so nothing has to be evicted.
bool KeptData::has_room_for(const ArrayLayout& layout) {
    constexpr uint64_t capacity = uint64_t{2} << 30U;
    if (!bytes_) {
        bytes_ = 0;
        std::error_code problem;
        for (std::filesystem::directory_iterator file(run_.options.kept, problem), end; file != end;
             file.increment(problem)) {
            const uint64_t size = file->file_size(problem);
            *bytes_ += problem ? 0 : size;
        }
    }
    if (layout.bytes() == 0 || saturating_add(*bytes_, layout.bytes()) > capacity) return false;
    *bytes_ += layout.bytes();
    return true;
}

void KeptData::share() const {
    // A full disk costs only time.
    Diagnostics().attempt([&] {
        for (const auto& [key, array] : made_) write_file(run_.options.kept / key, chars_of(array.bytes()));
    });
}

}  // namespace clpipe
