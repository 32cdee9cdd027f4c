#include "pipeline/command.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace clpipe {

bool Command::stays_on_device() const {
    return std::visit(Overloaded{
                          [](const OneOf<Launch, Fill, Copy> auto&) { return true; },
                          [](const OneOf<NoWork, Save, Print, Expect, ReadBack> auto&) { return false; },
                      },
                      work);
}

std::vector<ViewUse> Command::views() const {
    using Uses = std::vector<ViewUse>;
    const auto arguments = [&](const Launch& launch) {
        Uses uses;
        for (const Argument& argument : launch.arguments) {
            const auto writes = [&](const Touch& touch) {
                return touch.writes && touch.resource == argument.memory.resource;
            };
            if (argument.kind == Binding::Kind::memory)
                uses.push_back({&argument.memory, std::ranges::any_of(touches, writes)});
        }
        return uses;
    };
    return std::visit(Overloaded{
                          arguments,
                          [](const NoWork&) { return Uses(); },
                          [](const Fill& fill) {
                              return Uses{{&fill.target, true}};
                          },
                          [](const Copy& copy) {
                              return Uses{{&copy.source, false}, {&copy.target, true}};
                          },
                          [](const Print& print) {
                              return print.source ? Uses{{&*print.source, false}} : Uses();
                          },
                          [](const OneOf<Save, Expect, ReadBack> auto& reader) {
                              return Uses{{&reader.source, false}};
                          },
                      },
                      work);
}

ArrayLayout layout_of(const View& view, const Pipeline& pipeline) {
    return {view.member ? view.member->type : pipeline.resources[view.resource].layout.type,
            view.region.shape};
}

std::vector<ArgumentFacts> argument_facts(const Launch& launch, const Pipeline& pipeline) {
    std::vector<ArgumentFacts> facts(launch.arguments.size());
    for (size_t i = 0; i < facts.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        if (!argument.known) continue;
        if (argument.kind == Binding::Kind::value) facts[i].value = argument.value;
        if (argument.kind == Binding::Kind::null) facts[i].bytes = 0;
        if (argument.kind == Binding::Kind::local) facts[i].bytes = argument.local_bytes;
        if (argument.kind == Binding::Kind::sampler)
            facts[i].sampler = pipeline.samplers[argument.sampler].info;
        if (argument.kind != Binding::Kind::memory || !argument.memory.exact) continue;
        facts[i].bytes = bytes_of(argument.memory, pipeline);
        facts[i].image = pipeline.resources[argument.memory.resource].image;
        for (size_t earlier = 0; earlier < i && !facts[i].same_as; ++earlier) {
            const View& view = launch.arguments[earlier].memory;
            if (launch.arguments[earlier].kind == Binding::Kind::memory && view.exact &&
                view.resource == argument.memory.resource &&
                view.region.hull() == argument.memory.region.hull())
                facts[i].same_as = earlier;
        }
    }
    return facts;
}

uint64_t bytes_of(const View& view, const Pipeline& pipeline) {
    return saturating_multiply(view.region.count(), pipeline.resources[view.resource].layout.type->size);
}

Range bytes_in_element(const View& view, const Pipeline& pipeline) {
    if (view.member) return {view.member->offset, view.member->offset + view.member->type->size};
    return {0, pipeline.resources[view.resource].layout.type->size};
}

std::string to_string(const View& view, const Pipeline& pipeline) {
    return pipeline.resources[view.slot].name.text + to_string(view.region) +
           (view.member ? view.member->path : "");
}

DataTarget data_target(const View& view, const Pipeline& pipeline, bool rounds) {
    const std::optional<ImageInfo>& image = pipeline.resources[view.resource].image;
    return {layout_of(view, pipeline), to_string(view, pipeline),
            image ? std::optional(image->format) : std::nullopt, folder_of(view.span), rounds};
}

}  // namespace clpipe
