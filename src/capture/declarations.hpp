#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "capture/folding.hpp"
#include "capture/history.hpp"

namespace clpipe::capture {

/// A buffer or an image of the pipeline. It stands in turn for the memory objects that one place in the
/// program makes alike, each after the last is released, so that a loop with temporaries folds and fits the
/// device.
struct DeclaredMemory {
    std::string name;
    ArrayLayout layout;
    /// The one that it stands for now.
    const TracedMemory* memory = nullptr;
    /// No step has named it yet, so a write of all of it can be its `init`.
    bool is_fresh = true;
    std::optional<YamlOutput> init;

    /// The parts of `area` that one slice each can name: a single one, its slices, or its rows.
    std::vector<Area> pieces(const Area& area) const;
    /// Such as "grid[2:4, 0:8]", for one of `pieces`.
    std::string slice(const Area& piece, DraftStep& step) const;
    Shape shape_of(const Area& piece) const;
};

/// Whether numbers, lists and mappings can say all that a kernel sees of such a value.
bool has_plain_value(const Type& type);

/// One number, or a list of them. They are numbers of `step`, if there is one.
YamlOutput sizes_yaml(std::span<const uint64_t> sizes, DraftStep* step = nullptr);

/// `area` cut into its rows.
std::vector<Area> rows_in(const Area& area);

/// Chooses names, element types and shapes from how the operations use each memory object.
class MemoryDeclarations {
public:
    MemoryDeclarations(std::span<const Operation* const> operations,
                       std::span<const CapturedSource* const> sources);

    /// `now` counts the operations of the history that came before.
    DeclaredMemory& of(const TracedMemory& memory, size_t now);
    /// A name like `wanted` that nothing else in the pipeline has.
    std::string new_name(std::string wanted);

    const std::deque<DeclaredMemory>& all() const { return declared_; }
    YamlOutput yaml_of(const DeclaredMemory& declared) const;

private:
    struct Demands {
        std::string name;
        /// What the kernels point to, and what it is copied to or from.
        std::vector<Type> types;
        std::vector<const TracedMemory*> partners;
        /// Every offset and size is a multiple of this.
        uint64_t granule = 0;
        uint64_t row_pitch = 0;
        /// A kernel that is not understood may write it, whatever its flags say.
        bool may_be_written = false;
    };

    void note(const Area& area);
    void note_launch(const Operation& launch);
    bool can_name(const Type& type) const;
    ArrayLayout layout_for(const TracedMemory& memory);

    std::span<const CapturedSource* const> sources_;
    std::map<const TracedMemory*, Demands> demands_;
    std::deque<DeclaredMemory> declared_;
    std::map<const TracedMemory*, DeclaredMemory*> by_memory_;
    std::map<std::string, std::vector<DeclaredMemory*>> alike_;
    std::map<std::string, unsigned> names_;
};

}  // namespace clpipe::capture
