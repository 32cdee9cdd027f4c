#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace clpipe::trace {

/// The innermost callers of an OpenCL function.
struct CallStack {
    struct Caller {
        std::string file;
        /// Of the call instruction, as the file's debug information counts.
        uint64_t address = 0;
    };
    struct ReturnSlot {
        const uintptr_t* place = nullptr;
        uintptr_t address = 0;
    };

    /// Without the frames of the layer and the loader.
    std::vector<Caller> callers;
    /// Where on the stack each frame's return address is.
    std::vector<ReturnSlot> slots;
};

/// `depth` is the frame address of the caller.
CallStack walk_stack(const void* depth);

/// Numbers the stacks that have been seen. Walking a stack costs as much as a launch, so it is done once for
/// each. A later call from the same depth, with the same return addresses in their slots, is the same site.
class CallSites {
public:
    std::optional<uint64_t> find(const void* depth) const;
    uint64_t add(const void* depth, const CallStack& stack);

private:
    struct Known {
        uint64_t number = 0;
        std::vector<CallStack::ReturnSlot> slots;
    };

    std::unordered_map<const void*, std::vector<Known>> by_depth_;
    uint64_t count_ = 0;
};

}  // namespace clpipe::trace
