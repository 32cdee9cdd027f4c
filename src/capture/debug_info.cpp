#include "capture/debug_info.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>

namespace clpipe::capture {
namespace {

constexpr Dwfl_Callbacks local_files{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, nullptr, nullptr};

Dwarf_Word attribute_number(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
    return number;
}

/// Adds the calls outermost first.
void add_inlined_calls(Dwarf_Die& scope, Dwarf_Addr address, Dwarf_Files* files,
                       std::vector<SourceLine>& lines) {
    Dwarf_Die child{};
    for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_namespace && dwarf_haspc(&child, address) <= 0) continue;
        const char* file = dwarf_filesrc(files, attribute_number(child, DW_AT_call_file), nullptr, nullptr);
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && file != nullptr)
            lines.push_back({file, static_cast<uint32_t>(attribute_number(child, DW_AT_call_line))});
        add_inlined_calls(child, address, files, lines);
    }
}

}  // namespace

DebugInfo::DebugInfo(const Path& binary) : session_(dwfl_begin(&local_files), dwfl_end) {
    // Or libdw would ask a server for the debug information of each library.
    unsetenv("DEBUGINFOD_URLS");
    module_ = dwfl_report_elf(session_.get(), binary.c_str(), binary.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::vector<SourceLine> DebugInfo::lines_at(uint64_t address) const {
    Dwarf_Addr bias = 0;
    // libdw's own search needs a table that clang leaves out.
    Dwarf_Die* unit = dwfl_module_nextcu(module_, nullptr, &bias);
    while (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0)
        unit = dwfl_module_nextcu(module_, unit, &bias);
    Dwarf_Line* const row = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    Dwarf_Files* files = nullptr;
    int line = 0;
    if (row == nullptr || dwarf_lineno(row, &line) != 0 || dwarf_getsrcfiles(unit, &files, nullptr) != 0)
        return {};
    std::vector<SourceLine> lines;
    add_inlined_calls(*unit, address - bias, files, lines);
    if (const char* file = dwarf_linesrc(row, nullptr, nullptr))
        lines.push_back({file, static_cast<uint32_t>(line)});
    std::ranges::reverse(lines);
    Dwarf_Attribute attribute{};
    const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    for (SourceLine& each : lines)
        each.file = (Path(folder != nullptr ? folder : "") / each.file).lexically_normal();
    return lines;
}

std::string DebugInfo::function_at(uint64_t address) const {
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* found = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
    if (found == nullptr || offset >= symbol.st_size) return {};
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(found, nullptr, nullptr, nullptr), std::free);
    const std::string name = demangled ? demangled.get() : found;
    return name.substr(0, name.find('(', 1));
}

}  // namespace clpipe::capture
