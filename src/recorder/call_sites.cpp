#include "recorder/call_sites.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

namespace clpipe::trace {
namespace {

/// Enough to get through a C++ wrapper and a library such as CLBlast to the program.
constexpr size_t most_frames = 24;

struct UnwoundFrame {
    uintptr_t return_address = 0;
    /// Its stack pointer. The frames that it has called lie below.
    uintptr_t stack = 0;
};

_Unwind_Reason_Code collect_frame(_Unwind_Context* context, void* list) {
    auto& frames = *static_cast<std::vector<UnwoundFrame>*>(list);
    if (_Unwind_GetIP(context) != 0) frames.push_back({_Unwind_GetIP(context), _Unwind_GetCFA(context)});
    return frames.size() < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

std::optional<CallStack::Caller> caller_at(uintptr_t return_address) {
    Dl_info found{};
    Dl_info own{};
    link_map* file = nullptr;
    const uintptr_t call = return_address - 1;
    if (dladdr1(reinterpret_cast<void*>(call), &found, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0)
        return std::nullopt;
    dladdr(reinterpret_cast<void*>(&caller_at), &own);
    if (found.dli_fbase == own.dli_fbase ||
        std::string_view(file->l_name).find("/libOpenCL") != std::string::npos)
        return std::nullopt;
    std::error_code ignored;
    // The program itself has no name in the linker's list.
    const auto path = *file->l_name == '\0' ? std::filesystem::read_symlink("/proc/self/exe", ignored)
                                            : std::filesystem::absolute(file->l_name, ignored);
    return CallStack::Caller{path, call - file->l_addr};
}

}  // namespace

CallStack walk_stack(const void* depth) {
    std::vector<UnwoundFrame> frames;
    _Unwind_Backtrace(collect_frame, &frames);
    CallStack stack;
    const auto* low = static_cast<const uintptr_t*>(depth);
    for (const UnwoundFrame& frame : frames) {
        const auto* high = reinterpret_cast<const uintptr_t*>(frame.stack);
        if (high <= low) continue;
        // Processors differ in where a callee keeps its return address, so it is looked for.
        const uintptr_t* slot = high - 1;
        while (slot > low && *slot != frame.return_address) --slot;
        if (*slot == frame.return_address) stack.slots.push_back({slot, frame.return_address});
        low = high;
        if (auto caller = caller_at(frame.return_address)) stack.callers.push_back(std::move(*caller));
    }
    return stack;
}

std::optional<uint64_t> CallSites::find(const void* depth) const {
    const auto found = by_depth_.find(depth);
    if (found == by_depth_.end()) return std::nullopt;
    // From the inside out, so that each slot is read only once its frame is known to exist.
    const auto holds = [](const CallStack::ReturnSlot& slot) { return *slot.place == slot.address; };
    for (const Known& known : found->second) {
        if (std::ranges::all_of(known.slots, holds)) return known.number;
    }
    return std::nullopt;
}

uint64_t CallSites::add(const void* depth, const CallStack& stack) {
    by_depth_[depth].push_back({count_, stack.slots});
    return count_++;
}

}  // namespace clpipe::trace
