#include "route/router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"

namespace clpipe {
namespace {

/// Adds the boxes that make up the flat `elements` of `box`, whose axes before `axis` have one index each.
void add_boxes(Region box, size_t axis, Range elements, std::vector<Region>& boxes) {
    if (elements.size() == 0) return;
    uint64_t stride = 1;
    for (size_t inner = axis + 1; inner < box.parent.size(); ++inner) stride *= box.parent[inner];
    const auto add_part_of = [&](uint64_t index, Range part) {
        if (part.size() == 0) return;
        box.ranges[axis] = {index, index + 1};
        add_boxes(box, axis + 1, {part.begin - index * stride, part.end - index * stride}, boxes);
    };
    const Range whole{divide_up(elements.begin, stride), elements.end / stride};
    if (whole.begin > whole.end) return add_part_of(whole.end, elements);
    add_part_of(whole.begin - 1, {elements.begin, whole.begin * stride});
    if (whole.size() > 0) {
        box.ranges[axis] = whole;
        std::ranges::transform(box.ranges, box.shape.begin(), &Range::size);
        boxes.push_back(box);
    }
    add_part_of(whole.end, {whole.end * stride, elements.end});
}

/// The one that the step asks for, if it asks for just one.
std::optional<uint32_t> asked_device(const Step* step) {
    return step != nullptr && step->devices.size() == 1 ? std::optional(step->device()) : std::nullopt;
}

}  // namespace

Router::Router(const Pipeline& pipeline, Windows windows)
    : pipeline_(pipeline),
      windows_(std::move(windows)),
      residency_(pipeline.resources.size()),
      reach_(pipeline.devices.size()) {
    windows_.resize(pipeline.devices.size());
}

Route Router::route(const Command& command) {
    const Step* step = command.step;
    return std::visit(Overloaded{
                          [](const NoWork&) { return Route(); },
                          [&](const Launch& work) {
                              return work.on_host ? in_place(step, command.views()) : launch(*step, work);
                          },
                          [&](const Fill& work) {
                              return takes_parcel(work.target)
                                         ? fill(step, work.target, std::make_shared<Parcel>())
                                         : in_place(step, command.views());
                          },
                          [&](const Copy& work) { return copy(step, work.source, work.target); },
                          [&](const Print& work) { return work.source ? read(*work.source) : Route(); },
                          [&](const OneOf<Save, Expect, ReadBack> auto& work) { return read(work.source); },
                      },
                      command.work);
}

Route Router::launch(const Step& step, const Launch& launch) {
    constexpr size_t most_remembered = 1024;
    const std::string key = split_key(step, launch, pipeline_);
    auto known = splits_.find(key);
    if (known == splits_.end()) {
        ++analyses_;
        if (splits_.size() == most_remembered) splits_.clear();
        known = splits_.emplace(key, split_launch(step, launch, pipeline_)).first;
    }
    const Split& split = known->second;
    route_.is_guess = split.is_guess;
    std::vector<DeviceTask> launches;
    for (const LaunchPart& part : split.parts) {
        DeviceTask& task = launches.emplace_back(DeviceTask{.kind = DeviceTask::Kind::launch,
                                                            .device = part.device,
                                                            .kernel = part.kernel,
                                                            .items = part.items});
        const std::vector<Parameter>& parameters = pipeline_.kernels[part.kernel].info->parameters;
        for (size_t i = 0; i < parameters.size(); ++i) {
            if (launch.arguments[i].kind != Binding::Kind::memory) continue;
            const ResourceId resource = launch.arguments[i].memory.resource;
            task.touches.push_back({resource, {}, parameters[i].usage.may_write});
            // Only a part's kernel can be told where its window starts.
            if (step.devices.size() > 1 && parameters[i].kind == Parameter::Kind::pointer &&
                parameters[i].space == AddressSpace::global) {
                reach_for(part.device, resource, {}, &step);
            } else {
                reach_whole(part.device, resource, &step);
            }
        }
        for (const PartUse& use : part.uses) {
            reach_for(part.device, use.memory, use.bytes, &step);
            bring(part.device, use.memory, use.bytes,
                  "the argument '" + use.parameter->name +
                      (use.writes ? "' may be only partly overwritten" : "' may be read"));
        }
    }
    for (const LaunchPart& part : split.parts) {
        for (const PartUse& use : part.uses) {
            if (use.writes) residency_[use.memory].assign(use.bytes, Holders::only(part.device));
        }
    }
    std::ranges::move(launches, std::back_inserter(route_.tasks));
    return finish();
}

bool Router::takes_parcel(const View& target) const {
    const Resource& resource = pipeline_.resources[target.resource];
    if (target.region.count() == 0) return true;
    return !target.member && !resource.over && target.region.is_contiguous() &&
           ranges_of(target).front().size() == bytes_of(target, pipeline_);
}

Route Router::fill(const Step* step, const View& target, const std::shared_ptr<Parcel>& parcel) {
    for (const Range& bytes : ranges_of(target)) {
        residency_[target.resource].assign(bytes, {.parcel = parcel, .origin = bytes.begin});
        const std::optional<uint32_t> device = asked_device(step);
        if (!device) continue;
        reach_for(*device, target.resource, bytes, step);
        bring(*device, target.resource, bytes, "the step names the device");
    }
    return finish();
}

// Each device copies what it has, so a copy between buffers that are split moves nothing.
Route Router::copy(const Step* step, const View& source, const View& target) {
    const Resource& from = pipeline_.resources[source.resource];
    const Resource& to = pipeline_.resources[target.resource];
    if (source.region.count() == 0) return {};
    if (asked_device(step) || from.image || to.image || unit_bytes(from) != unit_bytes(to) ||
        !source.region.is_contiguous() || !target.region.is_contiguous() || !source.exact || !target.exact)
        return in_place(step, {{&source, false}, {&target, true}});
    const Range all = ranges_of(source).front();
    const uint64_t shift = ranges_of(target).front().begin - all.begin;
    for (const auto& [bytes, holders] : residency_[source.resource].within(all)) {
        const Range shifted{bytes.begin + shift, bytes.end + shift};
        if (holders.parcel || !holders.owner) {
            residency_[target.resource].assign(
                shifted, holders.parcel ? Holders{.parcel = holders.parcel, .origin = holders.origin + shift}
                                        : Holders());
            continue;
        }
        reach_for(*holders.owner, target.resource, shifted, step);
        residency_[target.resource].assign(shifted, Holders::only(*holders.owner));
        route_.tasks.push_back({.kind = DeviceTask::Kind::copy,
                                .device = *holders.owner,
                                .touches = {{source.resource, {}, false}, {target.resource, {}, true}},
                                .view = views_of(source.resource, bytes).front(),
                                .target = views_of(target.resource, shifted).front()});
    }
    return finish();
}

std::optional<uint32_t> Router::only_holder(const View& source) const {
    const ResourceId memory = pipeline_.memory_of(source.resource);
    uint64_t devices = ~uint64_t{0};
    std::optional<uint32_t> owner;
    for (const Range& range : ranges_of(source)) {
        for (const auto& [bytes, holders] : residency_[memory].within(range)) {
            if (holders.parcel || holders.owner) devices &= holders.devices;
            if (!owner || !Holders{devices}.has(*owner)) owner = holders.owner;
        }
    }
    // A device may lack images, and only flat stretches of a window can be addressed.
    const bool can_serve = owner && Holders{devices}.has(*owner) && !windows_[*owner].contains(memory) &&
                           reach_[*owner].contains(source.resource);
    return can_serve ? owner : std::nullopt;
}

Route Router::read(const View& source) {
    if (const std::optional<uint32_t> device = only_holder(source))
        return {{{.device = *device, .touches = {{source.resource, {}, false}}}}};
    const ResourceId memory = pipeline_.memory_of(source.resource);
    uint64_t done = 0;
    for (const Range& range : ranges_of(source)) {
        for (const Holding& holding : residency_[memory].within({std::max(range.begin, done), range.end})) {
            if (holding.holders.parcel) {
                route_.gathered.push_back(holding);
            } else if (holding.holders.owner) {
                std::ranges::move(fetch(memory, holding, "the host reads it"),
                                  std::back_inserter(route_.gathered));
            }
        }
        done = range.end;
    }
    return finish();
}

Route Router::in_place(const Step* step, const std::vector<ViewUse>& uses) {
    std::vector<uint64_t> owned(pipeline_.devices.size());
    for (const ViewUse& use : uses) {
        for (const Range& range : ranges_of(*use.view)) {
            for (const auto& [bytes, holders] :
                 residency_[pipeline_.memory_of(use.view->resource)].within(range)) {
                if (holders.owner) owned[*holders.owner] += bytes.size();
            }
        }
    }
    DeviceTask task{.device = asked_device(step).value_or(std::ranges::max_element(owned) - owned.begin())};
    for (const auto& [view, writes] : uses) {
        const ResourceId memory = pipeline_.memory_of(view->resource);
        reach_whole(task.device, view->resource, step);
        task.touches.push_back({view->resource, {}, writes});
        uint64_t bytes = 0;
        for (const Range& range : ranges_of(*view)) bytes += range.size();
        const bool is_host_function = step != nullptr && std::holds_alternative<RunStep>(step->action);
        if (writes && !is_host_function && !view->member && bytes == bytes_of(*view, pipeline_)) continue;
        for (const Range& range : ranges_of(*view))
            bring(task.device, memory, range, writes ? "it may be only partly overwritten" : "it is read");
    }
    for (const auto& [view, writes] : uses) {
        for (const Range& range : writes ? ranges_of(*view) : std::vector<Range>())
            residency_[pipeline_.memory_of(view->resource)].assign(range, Holders::only(task.device));
    }
    route_.tasks.push_back(std::move(task));
    return finish();
}

void Router::start_on_first(ResourceId memory) {
    windows_[0].erase(memory);
    reach_whole(0, memory, nullptr);
    residency_[memory].assign({0, pipeline_.resources[memory].layout.bytes()}, Holders::only(0));
}

Route Router::return_to_first(ResourceId memory) {
    bring(0, memory, {0, pipeline_.resources[memory].layout.bytes()}, "it is a result");
    return finish();
}

/// In whole units of its memory, in order. Neighbours may overlap in one unit.
std::vector<Range> Router::ranges_of(const View& view) const {
    // A transfer for each row of a tall rectangle would take longer than one for all.
    constexpr uint64_t most_rows = 64;
    if (view.region.count() == 0) return {};
    const uint64_t element = pipeline_.resources[view.resource].layout.type->size;
    std::vector<Range> ranges =
        view.region.run_count() > most_rows ? std::vector{view.region.hull()} : view.region.runs();
    for (Range& range : ranges) {
        range = whole_units({range.begin * element, range.end * element},
                            pipeline_.resources[pipeline_.memory_of(view.resource)]);
    }
    return ranges;
}

/// A buffer gives one, and an image as many boxes of pixels as it takes.
std::vector<View> Router::views_of(ResourceId memory, Range bytes) const {
    const Resource& resource = pipeline_.resources[memory];
    const uint64_t element = resource.layout.type->size;
    std::vector<Region> boxes;
    add_boxes(Region::whole(resource.image ? resource.layout.shape : Shape{resource.layout.count()}), 0,
              {bytes.begin / element, bytes.end / element}, boxes);
    std::vector<View> views;
    views.reserve(boxes.size());
    for (Region& box : boxes)
        views.push_back({memory, Slot(memory), std::move(box), {}, true, resource.name.span});
    return views;
}

void Router::reach_for(uint32_t device, ResourceId memory, Range bytes, const Step* step) {
    Range& reach = reach_[device][memory].bytes;
    if (bytes.size() == 0) return;
    reach =
        reach.size() == 0 ? bytes : Range{std::min(reach.begin, bytes.begin), std::max(reach.end, bytes.end)};
    const auto window = windows_[device].find(memory);
    if (window == windows_[device].end() ||
        (window->second.begin <= bytes.begin && bytes.end <= window->second.end))
        return;
    const Resource& resource = pipeline_.resources[memory];
    const uint64_t element = resource.layout.type->size;
    fail(error("allocation-size", step != nullptr ? step->span : resource.name.span,
               fmt::format("this step needs {0}[{1}:{2}] on {3}, which holds only {0}[{4}:{5}]",
                           resource.name.text, bytes.begin / element, bytes.end / element,
                           pipeline_.devices[device].profile.name, window->second.begin / element,
                           window->second.end / element))
             .note("all of it does not fit there, and the dry run did not get as far as this")
             .help("let every pass of the loop use the same part of the buffer on each device"));
}

void Router::reach_whole(uint32_t device, ResourceId resource, const Step* step) {
    for (const ResourceId each : {resource, pipeline_.memory_of(resource)}) {
        reach_for(device, each, {0, pipeline_.resources[each].layout.bytes()}, step);
        const Step*& whole_for = reach_[device][each].whole_for;
        if (whole_for == nullptr) whole_for = step;
    }
}

/// Gives `holding` again, with parcels.
std::vector<Holding> Router::fetch(ResourceId memory, const Holding& holding, const std::string& reason) {
    std::vector<Holding> fetched;
    uint64_t at = holding.bytes.begin;
    for (View& view : views_of(memory, holding.bytes)) {
        Holding& next = fetched.emplace_back(Holding{{at, at + bytes_of(view, pipeline_)}, holding.holders});
        next.holders.parcel = std::make_shared<Parcel>(Parcel{holding.holders.owner});
        next.holders.origin = std::exchange(at, next.bytes.end);
        route_.tasks.push_back({.kind = DeviceTask::Kind::fetch,
                                .device = holding.holders.owner.value(),
                                .touches = {{memory, {}, false}},
                                .view = std::move(view),
                                .parcel = next.holders.parcel,
                                .reason = reason});
    }
    return fetched;
}

// The parcels stay until the command has been routed, so that one fetch serves several devices.
void Router::bring(uint32_t device, ResourceId memory, Range bytes, const std::string& reason) {
    for (const Holding& holding : residency_[memory].within(bytes)) {
        if (holding.holders.has(device) || (!holding.holders.parcel && !holding.holders.owner)) continue;
        brought_.emplace_back(memory, holding.bytes);
        for (auto [range, holders] :
             holding.holders.parcel ? std::vector{holding} : fetch(memory, holding, reason)) {
            uint64_t offset = range.begin - holders.origin;
            for (View& view : views_of(memory, range)) {
                const uint64_t size = bytes_of(view, pipeline_);
                route_.tasks.push_back({.kind = DeviceTask::Kind::send,
                                        .device = device,
                                        .touches = {{memory, {}, true}},
                                        .view = std::move(view),
                                        .parcel = holders.parcel,
                                        .offset = std::exchange(offset, offset + size),
                                        .reason = reason});
            }
            holders.devices |= Holders::only(device).devices;
            if (!holders.owner && !holders.parcel->is_lasting) holders.owner = device;
            residency_[memory].assign(range, holders);
        }
    }
}

void Router::drop_parcels() {
    for (const auto& [memory, range] : std::exchange(brought_, {})) {
        for (const auto& [bytes, holders] : residency_[memory].within(range)) {
            if (holders.owner) residency_[memory].assign(bytes, {holders.devices, holders.owner});
        }
    }
}

Route Router::finish() {
    drop_parcels();
    std::stable_partition(route_.tasks.begin(), route_.tasks.end(),
                          [](const DeviceTask& task) { return task.kind == DeviceTask::Kind::fetch; });
    return std::exchange(route_, {});
}

}  // namespace clpipe
