#include "execute/sanitize/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// The memory that an entry is about.
struct Touched {
    /// Empty when not known.
    std::string name;
    /// Only for a buffer: its layout, and the byte counted from its start.
    const ArrayLayout* layout = nullptr;
    int64_t byte = 0;
};

/// Oclgrind gives each buffer 2^48 addresses, so even a wild index lands nearest to its own buffer.
Touched touched_buffer(uint64_t address, const SanitizedLaunch& from) {
    constexpr int64_t reach = int64_t{1} << 47;
    for (const Argument& argument : from.launch.arguments) {
        if (argument.kind != Binding::Kind::memory) continue;
        const Resource& resource = from.pipeline.resources[argument.memory.resource];
        if (resource.image) continue;
        const auto byte = static_cast<int64_t>(address - from.memory.address_of(argument.memory.resource));
        if (byte <= -reach || byte >= reach) continue;
        return {from.pipeline.resources[argument.memory.slot].name.text, &resource.layout, byte};
    }
    return {};
}

/// Local addresses cannot be asked for, so this goes by the one local array that the line indexes.
Touched touched_local(const Span& place, const KernelInfo& kernel) {
    std::vector<std::string> names;
    for (const StaticData& data : kernel.local_data) names.push_back(data.name);
    for (const Parameter& parameter : kernel.parameters) {
        if (parameter.space == AddressSpace::local) names.push_back(parameter.name);
    }
    if (names.size() > 1 && place) {
        const std::string_view line = place.file->line_text(place.line());
        std::erase_if(names,
                      [&](const std::string& name) { return line.find(name + "[") == std::string::npos; });
    }
    return names.size() == 1 ? Touched{names[0]} : Touched{};
}

std::string llvm_name(Scalar scalar) {
    return is_floating(scalar) ? std::string(name_of(scalar)) : fmt::format("i{}", 8 * size_of(scalar));
}

/// Compilers store a padded struct or a 3-vector in wide pieces whose padding is rightly undefined.
bool may_store_padding(const Touched& touched, const std::string& instruction) {
    if (touched.layout == nullptr || touched.byte < 0) return false;
    const Type& type = touched.layout->type;
    uint64_t used = 0;
    for (const Member& leaf : leaves_of(type)) {
        used += leaf.type->size;
        const bool starts_here = leaf.offset == touched.byte % type->size;
        if (starts_here && instruction.starts_with("store " + llvm_name(leaf.type->scalar) + " "))
            return false;
    }
    return used < type->size;
}

class Interpreter {
public:
    Interpreter(const LogEntry& entry, const SanitizedLaunch& from)
        : entry_(entry), from_(from), kernel_(from.pipeline.kernels[from.launch.kernel]) {
        const std::optional<uint64_t> address = entry.address();
        if (address && entry.says("global memory")) touched_ = touched_buffer(*address, from);
        if (address && entry.says("local memory")) touched_ = touched_local(place(0), *kernel_.info);
    }

    std::optional<SanitizerFinding> finding() const {
        const bool is_uninitialised = entry_.is_about_uninitialised();
        if (entry_.says("value written") && may_store_padding(touched_, access(0).instruction)) return {};
        Diagnostic diagnostic = is_uninitialised ? uninitialised() : other_kinds();
        if (!entry_.says("FATAL")) diagnostic.exits(ExitStatus::wrong_result);
        return SanitizerFinding{diagnostic, touched_.name, is_uninitialised};
    }

private:
    Diagnostic other_kinds() const {
        if (entry_.says("data race")) return race();
        if (entry_.says("divergence")) return divergence();
        if (entry_.says("exceeds static array size")) return past_array();
        if (entry_.says("Invalid") && entry_.says(" of size ")) return past_buffer();
        if (entry_.says("FATAL")) {
            return with_details(error("sanitizer-failed", place(0), "Oclgrind cannot simulate this kernel"))
                .help("`--guard` and `--check-nan` work on any device")
                .exits(ExitStatus::broken);
        }
        return error("sanitizer-finding", place(0),
                     fmt::format("{}: {}", who(0), lower_case(entry_.heading)));
    }

    Diagnostic race() const {
        const bool first_writes = entry_.says("Write-write") || writes(0);
        const bool second_writes = entry_.says("Write-write") || !first_writes;
        return error(
                   "sanitizer-race", place(0),
                   fmt::format("data race on {}: {} {} it while {} {} it", what(), who(0),
                               first_writes ? "writes" : "reads", who(1), second_writes ? "writes" : "reads"))
            .note("the other access is here", place(1))
            .help(entry_.says("local memory")
                      ? "put barrier(CLK_LOCAL_MEM_FENCE) between the two, or use an atomic function"
                      : "write to a second buffer or use an atomic function; a barrier orders only one "
                        "work-group");
    }

    Diagnostic divergence() const {
        return with_details(
                   error("sanitizer-divergence", place(0),
                         "barrier divergence: the work-items of a group do not all wait at the same place"))
            .help(
                "move the call out of any `if` or loop that depends on the work-item, and above any early "
                "return");
    }

    Diagnostic past_buffer() const {
        std::string message =
            fmt::format("{} {} {} out of bounds", who(0), entry_.says("write") ? "writes" : "reads", what());
        if (touched_.layout != nullptr) {
            message +=
                fmt::format(": '{}' has {}", touched_.name, counted(touched_.layout->count(), "element"));
        }
        return error("sanitizer-bounds", place(0), message)
            .help("check the index first, or make the memory larger");
    }

    Diagnostic past_array() const {
        return error("sanitizer-bounds", place(0),
                     fmt::format("{} goes out of bounds: {}", who(0), lower_case(entry_.heading)))
            .help("check the index first, or make the array larger");
    }

    Diagnostic uninitialised() const {
        std::string use = "uses an uninitialised value as an index";
        if (entry_.says("value written")) use = "writes an uninitialised value to " + what();
        if (entry_.says("Controlflow")) use = "uses an uninitialised value in a branch or a call";
        return error("sanitizer-uninitialized", place(0), fmt::format("{} {}", who(0), use))
            .note(
                "the value comes from a variable, local memory or a part of a buffer that nothing has "
                "written")
            .help("write it first, or give the buffer an `init`");
    }

    Diagnostic with_details(Diagnostic diagnostic) const {
        for (const std::string& detail : entry_.details) {
            if (!detail.starts_with("Kernel:")) diagnostic.note(detail);
        }
        return diagnostic;
    }

    LoggedAccess access(size_t index) const {
        return index < entry_.accesses.size() ? entry_.accesses[index] : LoggedAccess{};
    }

    bool writes(size_t index) const {
        const std::string instruction = access(index).instruction;
        return !instruction.starts_with('%') || instruction.find("atom") != std::string::npos;
    }

    Span place(size_t index) const {
        const LoggedAccess at = access(index);
        const ProgramSource& source = from_.pipeline.programs[kernel_.program].source;
        const Span found = at.line > 0 ? source.locate(at.file, at.line, at.column) : Span{};
        return found ? found : kernel_.info->span;
    }

    std::string who(size_t index) const {
        std::string id = access(index).work_item;
        if (id.empty()) return "a work-item";
        if (from_.launch.range.dimensions == 1) return "work-item " + id.substr(0, id.find(','));
        return fmt::format("work-item ({})",
                           from_.launch.range.dimensions == 2 ? id.substr(0, id.rfind(',')) : id);
    }

    std::string what() const {
        if (touched_.layout != nullptr) {
            const auto size = static_cast<int64_t>(touched_.layout->type->size);
            return fmt::format("{}[{}]", touched_.name,
                               (touched_.byte - (touched_.byte < 0 ? size - 1 : 0)) / size);
        }
        if (!touched_.name.empty()) return fmt::format("the local memory '{}'", touched_.name);
        if (entry_.says("local memory")) return "local memory";
        return entry_.says("private memory") ? "private memory" : "global or constant memory";
    }

    const LogEntry& entry_;
    const SanitizedLaunch& from_;
    const Kernel& kernel_;
    Touched touched_;
};

}  // namespace

std::optional<SanitizerFinding> interpret(const LogEntry& entry, const SanitizedLaunch& from) {
    return Interpreter(entry, from).finding();
}

}  // namespace clpipe
