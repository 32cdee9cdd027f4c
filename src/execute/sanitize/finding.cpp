#include "execute/sanitize/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// In a race, Oclgrind works out the id from a flat index, and forgets that this includes the offset.
Size3 position_in_range(const Size3& logged, const NDRange& range) {
    const Size3& size = range.global;
    const auto flat = [&](const Size3& id) { return id[0] + (id[1] + id[2] * size[1]) * size[0]; };
    const uint64_t index = flat(logged) - flat(range.offset);
    return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

class FindingWriter {
public:
    FindingWriter(const LogEntry& entry, const Touched& touched, const SanitizedLaunch& from)
        : entry_(entry), touched_(touched), from_(from), place_(from.place_of(entry.access)) {}

    Diagnostic diagnostic() const {
        switch (entry_.kind) {
            case LogEntry::Kind::out_of_bounds: return out_of_bounds();
            case LogEntry::Kind::race: return race();
            case LogEntry::Kind::divergence: return divergence();
            case LogEntry::Kind::uninitialised_store:
                return uninitialised(entry_.access.operation == LoggedAccess::Operation::struct_copy
                                         ? "copies an uninitialised value from " + touched_.phrase
                                         : "writes an uninitialised value to " + touched_.phrase);
            case LogEntry::Kind::uninitialised_branch:
                return uninitialised("uses an uninitialised value in a branch or a call");
            case LogEntry::Kind::uninitialised_index:
                return uninitialised("uses an uninitialised value as an index");
            case LogEntry::Kind::failure: return failure();
            case LogEntry::Kind::other: break;
        }
        return fault("sanitizer-finding",
                     fmt::format("{}: {}", who(entry_.access), lower_case(entry_.heading)));
    }

    bool crosses_groups() const {
        if (entry_.kind != LogEntry::Kind::race || entry_.memory == LogEntry::Memory::local) return false;
        if (!entry_.other || !entry_.access.work_item || !entry_.other->work_item) return false;
        const NDRange& range = from_.launch.range;
        const Size3 first = position_in_range(*entry_.access.work_item, range);
        const Size3 second = position_in_range(*entry_.other->work_item, range);
        const Size3 group = range.local.value_or(Size3{1, 1, 1});
        for (size_t axis = 0; axis < group.size(); ++axis) {
            if (first[axis] / group[axis] != second[axis] / group[axis]) return true;
        }
        return false;
    }

private:
    Diagnostic fault(Code code, std::string message) const {
        return error(code, place_, std::move(message)).exits(ExitStatus::wrong_result);
    }

    Diagnostic out_of_bounds() const {
        const std::string access = who(entry_.access) + " " + verb(entry_.access);
        if (touched_.is_null_pointer) {
            return fault("sanitizer-bounds", access + " through a null pointer")
                .help("test the pointer first, or pass a buffer");
        }
        return fault("sanitizer-bounds",
                     fmt::format("{} {} out of bounds{}", access, touched_.phrase, extent()))
            .help("check the index first, or make the memory larger");
    }

    std::string extent() const {
        const Resource* resource = touched_.resource;
        if (resource == nullptr) {
            if (!entry_.array) return "";
            return fmt::format(": index {} in an array of {}", entry_.array->index, entry_.array->length);
        }
        return fmt::format(": '{}' has {}", touched_.name,
                           resource->image ? counted(volume(resource->image->size), "pixel")
                                           : counted(resource->layout.count(), "element"));
    }

    Diagnostic race() const {
        const LoggedAccess other = entry_.other.value_or(LoggedAccess{});
        Diagnostic found = fault(
            "sanitizer-race", fmt::format("data race on {}: {} {} it while {} {} it", touched_.phrase,
                                          who(entry_.access), verb(entry_.access), who(other), verb(other)));
        if (other.line > 0) found.note("the other access is here", from_.place_of(other));
        if (!from_.launch.range.local)
            found.note("the step gives no `local`, so Oclgrind makes each work-item a group of its own");
        return found.help(cure_for_race());
    }

    std::string cure_for_race() const {
        if (entry_.access.operation == LoggedAccess::Operation::image_call)
            return "let only one work-item write each pixel, and read the image in a later step";
        if (crosses_groups()) {
            return "they are in different work-groups, which no barrier can order: write to a second buffer, "
                   "split the kernel into two steps, or use an atomic function";
        }
        const char* fence =
            entry_.memory == LogEntry::Memory::local ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE";
        if (!entry_.access.work_item || !entry_.other || !entry_.other->work_item) {
            return fmt::format(
                "put barrier({}) before the copy and wait_group_events after it, and give "
                "each work-group its own elements",
                fence);
        }
        return fmt::format(
            "they are in one work-group: put barrier({}) between the two, add that flag to a "
            "barrier that is already there, or use an atomic function",
            fence);
    }

    Diagnostic divergence() const {
        Diagnostic found = with_details(
            fault("sanitizer-divergence",
                  "barrier divergence: the work-items of a group do not all wait at the same place"));
        if (entry_.other) found.note("the others are here", from_.place_of(*entry_.other));
        return found.help(
            "move the call out of any `if` or loop that depends on the work-item, and above any early "
            "return");
    }

    Diagnostic uninitialised(const std::string& use) const {
        return fault("sanitizer-uninitialized", who(entry_.access) + " " + use)
            .note(
                "the value comes from a variable, local memory or a part of a buffer that nothing has "
                "written")
            .help("write it first, or give the buffer an `init`");
    }

    Diagnostic failure() const {
        return with_details(
                   error("sanitizer-failed", place_,
                         fmt::format("Oclgrind cannot simulate kernel '{}', so the run was not checked",
                                     from_.kernel().name)))
            .help("the kernel may well be correct; `--guard` and `--check-nan` work on any device")
            .exits(ExitStatus::broken);
    }

    Diagnostic with_details(Diagnostic diagnostic) const {
        for (const std::string& detail : entry_.details) diagnostic.note(detail);
        return diagnostic;
    }

    static const char* verb(const LoggedAccess& access) { return access.writes ? "writes" : "reads"; }

    std::string who(const LoggedAccess& access) const {
        if (!access.work_item) return "an asynchronous copy";
        const NDRange& range = from_.launch.range;
        Size3 id = *access.work_item;
        if (entry_.kind == LogEntry::Kind::race)
            std::ranges::transform(position_in_range(id, range), range.offset, id.begin(), std::plus());
        if (range.dimensions == 1) return fmt::format("work-item {}", id[0]);
        return fmt::format("work-item ({})", fmt::join(id.begin(), id.begin() + range.dimensions, ", "));
    }

    const LogEntry& entry_;
    const Touched& touched_;
    const SanitizedLaunch& from_;
    Span place_;
};

}  // namespace

SanitizerFinding finding_of(const LogEntry& entry, const Touched& touched, const SanitizedLaunch& from) {
    const FindingWriter writer(entry, touched, from);
    SanitizerFinding finding{writer.diagnostic(), 0, writer.crosses_groups()};
    // A race is logged from either of its two places, where a variable may have different names.
    const std::string here = from.place_of(entry.access).where();
    const std::string there = entry.other ? from.place_of(*entry.other).where() : "";
    finding.cause = std::hash<std::string>()(fmt::format("{} {} {} {}", finding.diagnostic.code.name(),
                                                         std::min(here, there), std::max(here, there),
                                                         touched.resource != nullptr ? touched.name : ""));
    return finding;
}

}  // namespace clpipe
