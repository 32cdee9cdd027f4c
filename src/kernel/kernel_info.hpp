#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "types/image.hpp"

// This folder holds what is known about kernels, with no trace of the compiler that read them. This
// header has the facts that hold for every launch: signatures, static data, and what each kernel reads
// and writes. `frontend` fills them in, with the help of the kernel IR and its passes (ir.hpp).
// The analyses in launch.hpp ask the IR about one launch, with real sizes and arguments.

namespace clpipe {

enum class AddressSpace { global, constant, local };

/// What a kernel does through a pointer or an image.
struct Usage {
    /// False only when that is certain; scheduling relies on these.
    bool may_read = true;
    bool may_write = true;
    /// Set only where the code was understood; rules rely on these.
    Span read;
    Span write;
    /// A read that none of the kernel's own writes can come before, and that no test which all
    /// work-items share, such as `beta != 0`, can turn off.
    Span reads_old_contents;
};

/// A call of `read_image*` or `write_image*` on a parameter.
struct ImageCall {
    std::string function;
    ChannelClass channels = ChannelClass::floating;
    Span span;
    /// Its sampler: a parameter, a constant in the source, or neither.
    std::optional<size_t> sampler_parameter;
    std::optional<SamplerInfo> sampler;
    bool integer_coordinates = false;
};

struct Parameter {
    enum class Kind { value, pointer, image, sampler, unsupported };

    std::string name;
    Span span;
    /// The type as declared, such as "global const real*".
    std::string spelling;
    Kind kind = Kind::value;
    /// Of a value, or what a pointer points to; null for `void`.
    Type type;
    AddressSpace space = AddressSpace::global;
    ImageKind image_kind = ImageKind::image2d;
    Access image_access = Access::read_only;
    /// Such as `image2d_depth_t`.
    bool is_depth_image = false;
    /// A pointer that is declared `restrict`.
    bool is_restrict = false;
    Usage usage;
    std::vector<ImageCall> image_calls;
    /// Its value can change the answer of `find_out_of_bounds`.
    bool affects_bounds = false;
};

/// A `local` or `constant` variable.
struct StaticData {
    std::string name;
    uint64_t bytes = 0;
    Span span;
};

/// An optional feature that the source uses, by its extension's name.
struct FeatureUse {
    std::string extension;
    Span span;
    /// The function or constant that needs it, such as "sub_group_shuffle"; may be empty.
    std::string used_by;
    /// Drivers that lack the feature may still compile and run this use, so it is only a warning.
    bool often_accepted = false;
};

namespace reflection {
class Slices;
}

/// What a host function has beyond a kernel's signature.
struct HostFunction {
    static constexpr const char* entry_prefix = "clpipe_run_";

    /// The source of `int clpipe_run_NAME(void* const* arguments)`, which calls it. An argument is a pointer
    /// itself, or points to the bytes of a value.
    std::string entry_point;
    /// Why no step can run it.
    std::optional<Diagnostic> obstacle;
};

struct KernelInfo {
    std::string name;
    Span span;
    std::vector<Parameter> parameters;
    std::optional<Size3> required_group;
    std::vector<StaticData> local_data;
    /// The program's tables that it uses, also through the functions that it calls.
    std::vector<StaticData> constant_data;
    /// The samplers that it or its functions take from the source, apart from its parameters.
    std::vector<Span> declared_samplers;
    /// False only when that is certain. The variables are those of `ProgramInfo::global_data`, and any
    /// in code that only the driver sees.
    bool may_print = false;
    bool may_read_variables = false;
    bool may_write_variables = false;
    /// Why the analysis could not follow all of it, such as "it has inline assembly"; else empty.
    std::string not_analysed;
    /// A call through which a function that it reaches comes to call itself, with that function's name.
    std::optional<Name> recursion;
    /// Null when its body could not be read. The rest is then empty.
    std::shared_ptr<const reflection::Slices> code;
    /// Its first call that the whole work-group has to reach.
    Span barrier;
    /// Where it first asks for an id on each axis.
    std::array<Span, 3> asks_for_id;
    /// False only when that is certain. The first says that its results may depend on the size of the groups.
    /// The second is by axis: it asks for its group's id, or for the size or the offset of the range.
    bool sees_groups = true;
    std::array<bool, 3> sees_range{true, true, true};
    /// It may ask those in a way that a macro in its own body would not reach, as from another function.
    bool asks_indirectly = true;
    /// Its private arrays that it indexes.
    std::vector<StaticData> private_data;
    /// Set for a function under `host`, which has no range and of whose body nothing is known.
    std::optional<HostFunction> host;

    const char* noun() const { return host ? "function" : "kernel"; }
};

/// What a compiler may be told about a kernel without changing its results, whatever the launch. An obstacle
/// completes "not specialised, since ...", and is empty where there is none.
struct Leeway {
    struct OfParameter {
        /// To `restrict` on a pointer, or to a constant in place of a value.
        std::string obstacle;
        /// An innermost loop goes through its elements one by one.
        bool is_walked = false;
        /// Of its name in the program's text; absent if a macro makes that.
        std::optional<uint32_t> offset;
    };

    std::string obstacle;
    /// To any knowledge of the sizes and ids of a launch.
    std::string range_obstacle;
    /// To any change of its text.
    std::string edit_obstacle;
    std::vector<OfParameter> parameters;
    /// As above, of the kernel's name and of its opening brace.
    std::optional<uint32_t> name_offset;
    std::optional<uint32_t> body_offset;
};

struct ProgramInfo {
    std::vector<KernelInfo> kernels;
    /// Parallels `kernels`, but is empty unless it was asked for.
    std::vector<Leeway> leeways;
    /// Struct tags and typedef names.
    std::map<std::string, Type, std::less<>> types;
    std::vector<StaticData> constant_data;
    /// Variables in the global address space, at program scope or `static`, which keep their values
    /// from launch to launch.
    std::vector<StaticData> global_data;
    /// What the source uses and the device lacks. The rest is read as if the device had them.
    std::vector<FeatureUse> missing_features;
    /// What libclang could not compile. A live device's compiler has the last word on these.
    std::vector<Diagnostic> errors;
    /// What compiles, but is likely to be a mistake.
    std::vector<Diagnostic> warnings;
    /// False when an error may have hidden a kernel or falsified a signature or a layout.
    bool declarations_intact = true;
    /// What only the device's compiler can judge, so that building the program settles it.
    std::vector<std::string> not_checked;
    /// What stays unchecked even then.
    std::vector<std::string> not_understood;
};

}  // namespace clpipe
