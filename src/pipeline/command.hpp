#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/compare.hpp"
#include "formats/data_file.hpp"
#include "kernel/launch.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

/// Some elements of one resource.
struct View {
    ResourceId resource;
    /// The name that it went by, which after a swap is not the resource's own.
    Slot slot;
    Region region;
    /// Only `fill`, `save`, `print` and `expect` can pick a member.
    std::optional<Member> member;
    /// False in a dry run when a bound is device data; `region` is then the whole resource.
    bool exact = true;
    Span span;

    bool is_swapped() const { return slot != Slot(resource); }
};

/// What a view holds: its member's type if it has one.
ArrayLayout layout_of(const View& view, const Pipeline& pipeline);
/// Of its whole elements. It saturates.
uint64_t bytes_of(const View& view, const Pipeline& pipeline);
/// The bytes of each element that a view picks.
Range bytes_in_element(const View& view, const Pipeline& pipeline);
/// "grid[1:3, 2:4].mass"
std::string to_string(const View& view, const Pipeline& pipeline);

struct Argument {
    Binding::Kind kind = Binding::Kind::null;
    View memory;
    uint32_t sampler = 0;
    std::vector<std::byte> value;
    uint64_t local_bytes = 0;
    /// False in a dry run when the value or the local size is device data.
    bool known = true;
};

struct Launch {
    KernelId kernel;
    std::vector<Argument> arguments;
    /// `local` is the kernel's required size when the step gives none.
    NDRange range;
    /// What `cover` asked for, before it was rounded up.
    std::optional<Size3> covered;
    /// False in a dry run when device data decides the global size or offset, or the local size.
    bool global_known = true;
    bool local_known = true;
    /// It calls a host function once, so its range means nothing.
    bool on_host = false;
    /// It takes the kernel's `PartKernel`, whose further arguments come first.
    bool is_adapted = false;
};

/// What the analyses may rely on. It refers to the launch.
std::vector<ArgumentFacts> argument_facts(const Launch& launch, const Pipeline& pipeline);

/// The data that a `fill` or an `expect` takes from the host.
struct HostData {
    Span span;
    /// The files that it reads. In a dry run a path is empty when it is unknown.
    std::vector<DataFile> files;
    /// It is one file, with no other form of data around it.
    bool is_file = false;
    /// What `Visitor::open` gave.
    std::shared_ptr<const DataSource> source;
};

struct Fill {
    View target;
    HostData data;
};

/// Both sides have as many bytes. A region of an image is a box of whole pixels.
struct Copy {
    View source;
    View target;
};

struct Save {
    View source;
    /// Its path is relative, and stays inside the output folder. Empty in a dry run when unknown.
    DataFile file;
    bool append = false;
};

struct Print {
    /// Absent when `text` is the whole output; otherwise `text` is the heading.
    std::optional<View> source;
    std::string text;
};

struct Expect {
    View source;
    HostData wanted;
    bool is_golden = false;
    Tolerance tolerance;

    const DataFile& golden() const { return wanted.files.front(); }
};

/// An expression needs device data.
struct ReadBack {
    View source;
    /// False when only some of the elements may be used.
    bool uses_all = true;
};

/// A step that did no device work, but that others may name in `after`.
struct NoWork {};

/// Bytes that a command may read or write.
struct Touch {
    ResourceId resource;
    Range bytes;
    bool writes = false;
    /// The range is a bound on the real bytes, so an overlap proves nothing.
    bool approximate = false;
};

struct ViewUse {
    const View* view = nullptr;
    /// Of a launch: it may write some part of that resource.
    bool writes = false;
};

/// One execution of a step, with every value worked out.
struct Command {
    const Step* step = nullptr;
    std::variant<NoWork, Launch, Fill, Copy, Save, Print, Expect, ReadBack> work;
    std::vector<Touch> touches;
    /// Changes at each start and end of a loop's pass.
    uint64_t epoch = 0;
    /// False in a dry run when device data decides whether it happens.
    bool certain = true;
    /// A launch equal to its step's previous one.
    bool repeated = false;

    /// A launch, a fill or a copy, for which the host does not wait.
    bool stays_on_device() const;
    /// Each view that it names: a launch's memory arguments in their order, or a source before a target.
    std::vector<ViewUse> views() const;
};

/// Where the data of a `fill` or an `expect` goes.
DataTarget data_target(const View& view, const Pipeline& pipeline, bool rounds = false);

}  // namespace clpipe
