#include "check/rules.hpp"

#include "base/arithmetic.hpp"

namespace clpipe {

uint64_t LaunchSite::local_argument_bytes() const {
    uint64_t bytes = 0;
    for (const Argument& argument : launch.arguments) {
        if (argument.kind == Binding::Kind::local && argument.known)
            bytes = saturating_add(bytes, argument.local_bytes);
    }
    return bytes;
}

std::vector<ArgumentFacts> LaunchSite::facts(const Pipeline& pipeline) const {
    std::vector<ArgumentFacts> facts(arity());
    for (size_t i = 0; i < facts.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        if (!argument.known) continue;
        if (argument.kind == Binding::Kind::value) facts[i].value = argument.value;
        if (argument.kind == Binding::Kind::null) facts[i].bytes = 0;
        if (argument.kind == Binding::Kind::local) facts[i].bytes = argument.local_bytes;
        if (argument.kind == Binding::Kind::memory && argument.memory.exact)
            facts[i].bytes = bytes_of(argument.memory, pipeline);
    }
    return facts;
}

uint64_t bytes_of(const View& view, const Pipeline& pipeline) {
    return saturating_multiply(view.region.count(), pipeline.resources[view.resource].layout.type->size);
}

uint64_t bytes_of(const std::vector<StaticData>& variables) {
    uint64_t bytes = 0;
    for (const StaticData& variable : variables) bytes = saturating_add(bytes, variable.bytes);
    return bytes;
}

}  // namespace clpipe
