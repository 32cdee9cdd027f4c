#include "execute/sanitize/touched.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string_view>
#include <vector>

namespace clpipe {
namespace {

/// Oclgrind gives each allocation 2^48 addresses, so even a wild index lands nearest to its own.
bool is_within_reach(int64_t byte) {
    constexpr int64_t reach = int64_t{1} << 47;
    return byte > -reach && byte < reach;
}

std::optional<Touched> touched_buffer(uint64_t address, const SanitizedLaunch& from) {
    const Pipeline& pipeline = from.run.pipeline();
    for (const Argument& argument : from.launch.arguments) {
        if (argument.kind != Binding::Kind::memory) continue;
        const Resource& resource = pipeline.resources[argument.memory.resource];
        if (resource.image) continue;
        const auto byte = static_cast<int64_t>(address - from.run.address_of(argument.memory.resource));
        if (!is_within_reach(byte)) continue;
        const auto size = static_cast<int64_t>(resource.layout.type->size);
        const std::string& name = pipeline.resources[argument.memory.slot].name.text;
        return Touched{name, fmt::format("{}[{}]", name, (byte - (byte < 0 ? size - 1 : 0)) / size),
                       &resource};
    }
    return {};
}

bool is_in_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Removes the first name from `text`, with what comes before it.
std::string_view take_name(std::string_view& text) {
    const auto* begin = std::find_if(text.begin(), text.end(), is_in_name);
    const auto* end = std::find_if_not(begin, text.end(), is_in_name);
    text = {end, text.end()};
    return {begin, end};
}

/// The variable of the expression that `text` ends with: `cells` for `x + cells[i][j].mass`.
std::string_view last_variable(std::string_view text) {
    for (int depth = 0; !text.empty(); text.remove_suffix(1)) {
        if (text.back() == ']') ++depth;
        if (text.back() == '[') --depth;
        if (depth > 0 || !is_in_name(text.back())) continue;
        const size_t start = std::find_if_not(text.rbegin(), text.rend(), is_in_name).base() - text.begin();
        const std::string_view before = text.substr(0, start);
        if (!before.ends_with('.') && !before.ends_with("->")) return text.substr(start);
        text = text.substr(0, start + 1);
    }
    return {};
}

/// The compiler places a load at its variable, member or `*`, a store at its operator, and a call at
/// the function's name. In a call or a macro, only one of `known` can be told from the other arguments.
std::string name_at(const Span& place, const std::vector<std::string>& known) {
    const std::string_view line = place.file->line_text(place.line());
    const size_t column = std::min<size_t>(place.column() - 1, line.size());
    std::string_view rest = line.substr(column);
    const size_t operand = rest.find_first_not_of("*+-(");
    if (operand == std::string_view::npos || !is_in_name(rest[operand]))
        return std::string(last_variable(line.substr(0, column)));
    take_name(rest);
    if (!rest.starts_with('(')) return std::string(last_variable(line.substr(0, line.size() - rest.size())));
    while (!rest.empty()) {
        const std::string_view name = take_name(rest);
        if (std::ranges::find(known, name) != known.end()) return std::string(name);
    }
    return {};
}

/// `known` has the names of all that the access can have touched. The source may have a pointer's name
/// instead, which is still better than none.
std::string name_among(const std::vector<std::string>& known, const LogEntry& entry,
                       const SanitizedLaunch& from) {
    if (known.size() == 1) return known.front();
    const bool has_place = entry.access.line > 0 && entry.access.work_item;
    const Span place = has_place ? from.place_of(entry.access) : Span{};
    return place ? name_at(place, known) : "";
}

Touched touched_image(const LogEntry& entry, const SanitizedLaunch& from) {
    const std::vector<Parameter>& parameters = from.kernel().parameters;
    std::vector<std::string> images;
    for (const Parameter& parameter : parameters) {
        const Access excluded = entry.access.writes ? Access::read_only : Access::write_only;
        if (parameter.kind == Parameter::Kind::image && parameter.image_access != excluded)
            images.push_back(parameter.name);
    }
    const auto parameter = std::ranges::find(parameters, name_among(images, entry, from), &Parameter::name);
    if (parameter == parameters.end() || parameter->kind != Parameter::Kind::image) return {"", "an image"};
    const View& view = from.launch.arguments[parameter - parameters.begin()].memory;
    const std::vector<Resource>& resources = from.run.pipeline().resources;
    const std::string& name = resources[view.slot].name.text;
    return {name, fmt::format("the image '{}'", name), &resources[view.resource]};
}

Touched touched_variable(const LogEntry& entry, const SanitizedLaunch& from) {
    std::vector<std::string> known;
    const auto named = [&](std::string_view memory, const std::vector<StaticData>& variables) -> Touched {
        for (const StaticData& variable : variables) known.push_back(variable.name);
        const std::string name = name_among(known, entry, from);
        return {name, name.empty() ? std::string(memory) : fmt::format("the {} '{}'", memory, name)};
    };
    switch (entry.memory) {
        case LogEntry::Memory::local:
            for (const Parameter& parameter : from.kernel().parameters) {
                if (parameter.space == AddressSpace::local) known.push_back(parameter.name);
            }
            return named("local memory", from.kernel().local_data);
        case LogEntry::Memory::constant:
            return named("constant memory",
                         entry.address ? from.kernel().constant_data : std::vector<StaticData>());
        case LogEntry::Memory::private_memory: return named("private memory", {});
        case LogEntry::Memory::global:
            // With no address, this may be an array inside an element of a buffer.
            return entry.address && !from.program().info->global_data.empty()
                       ? named("program-scope memory", from.program().info->global_data)
                       : named("global memory", {});
        case LogEntry::Memory::unknown: break;
    }
    return {"", "memory"};
}

}  // namespace

Span SanitizedLaunch::place_of(const LoggedAccess& access) const {
    const Span found =
        access.line > 0 ? program().source.locate(access.file, access.line, access.column) : Span{};
    return found ? found : kernel().span;
}

Touched touched_by(const LogEntry& entry, const SanitizedLaunch& from) {
    const bool is_global =
        entry.memory == LogEntry::Memory::global || entry.memory == LogEntry::Memory::constant;
    if (is_global && entry.address) {
        if (entry.access.operation == LoggedAccess::Operation::image_call) return touched_image(entry, from);
        if (const auto buffer = touched_buffer(*entry.address, from)) return *buffer;
        if (is_within_reach(static_cast<int64_t>(*entry.address)))
            return {"", "a null pointer", nullptr, true};
    }
    return touched_variable(entry, from);
}

}  // namespace clpipe
