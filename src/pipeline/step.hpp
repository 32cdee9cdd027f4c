#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/id.hpp"
#include "document/document.hpp"
#include "types/type.hpp"

namespace clpipe {

/// For a case of `std::visit` that several kinds share. Unlike a bare `auto`, it does not take a new kind.
template <typename Kind, typename... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);

/// Indices into the tables of a `Pipeline`.
using StepId = Id<struct Step>;
using ResourceId = Id<struct Resource>;
using KernelId = Id<struct Kernel>;
/// The name of a buffer or an image. It stands for the resource of the same index until a swap.
using Slot = Id<struct ResourceName>;
/// From here on, a slot in an expression names one of `Pipeline::slices`. No command has such a slot.
constexpr uint32_t first_slice_slot = 1U << 31;

/// Steps in the order that they are issued.
using Block = std::vector<StepId>;

/// How one parameter gets its value.
struct Binding {
    enum class Kind { memory, sampler, value, local, null };
    Kind kind = Kind::null;
    Span span;
    /// The resource or slice, the value, or the count of local elements.
    Expr expr;
    /// What a value is stored as: the parameter's type, or the cast's under `reinterpret`.
    Type type;
    uint32_t sampler = 0;
};

/// One of a step's devices, and how much of a split launch it takes.
struct Share {
    /// Into `Pipeline::devices`.
    uint32_t device = 0;
    double weight = 1;
};

// Every expression in a step is bound. A kind of step that needs nothing more is its declaration.

struct RunStep {
    KernelId kernel;
    /// For a split launch, the kernel as each of `Step::devices` reads it. The first is `kernel`.
    std::vector<KernelId> part_kernels;
    /// One for each parameter, in their order.
    std::vector<Binding> bindings;
    /// Some bindings had errors and stand as null, so that the rest can still be checked.
    bool partial = false;
    RangeForm form = RangeForm::global;
    Sizes size;
    Sizes local;
    Sizes offset;
};

struct SwapStep {
    Slot first;
    Slot second;
};

struct SetStep {
    struct Assignment {
        uint32_t variable = 0;
        Expr value;
    };
    std::vector<Assignment> assignments;
    /// A `swap` of two variables: both values are taken before either is assigned.
    bool is_swap = false;
};

struct ForStep {
    uint32_t variable = 0;
    std::variant<ForDecl::Counted, ForDecl::Listed, ForDecl::Files> over;
    Block body;
};

struct DoStep {
    Block body;
    Expr while_test;
    Expr until_test;
    Expr max;
    OnMax on_max = OnMax::fail;

    /// Null for a group.
    const Expr& test() const { return while_test ? while_test : until_test; }
};

/// A group with the steps of another pipeline, its `init` fills first. A param whose argument is constant,
/// and a name that is bound to a whole resource, leave no trace here.
struct CallStep {
    struct Assignment {
        uint32_t variable = 0;
        std::variant<Expr, Template> value;
    };
    struct Slice {
        Slot slot;
        Expr expr;
    };

    Path file;
    Order order = Order::inferred;
    /// For the params that change from call to call, and the constraints on those.
    std::vector<Assignment> values;
    std::vector<Condition> constraints;
    std::vector<Slice> slices;
    /// Its own resources, with those of the calls inside it.
    Slot first_own;
    uint32_t own_count = 0;
    /// The same for its variables.
    uint32_t first_variable = 0;
    uint32_t variable_count = 0;
    Block body;
};

/// Stands for a step that has an error, or that needs a limit which the profile lacks.
/// It may have written anything.
struct OpaqueStep {};

struct Step {
    StepId id;
    /// Its `id`, or else a description such as "run saxpy" or "init x".
    std::string label;
    bool has_id = false;
    /// The `init` of a resource, which is a fill ahead of the steps; or a copy that a call adds around them.
    bool is_init = false;
    Span span;
    std::optional<StepId> parent;
    /// The steps inside it at any depth. They take the ids after its own.
    uint32_t descendants = 0;
    Expr condition;
    /// It runs when the step before it, whose `condition` it shares, has found that false.
    bool is_else = false;
    std::vector<StepId> after;
    /// Into `Pipeline::queues`.
    std::optional<uint32_t> queue;
    AllowList allow;
    /// The innermost setting: its own, or that of a step or a file around it.
    std::optional<bool> specialize;
    /// The innermost too. It is empty where nothing says, and always in a pipeline with one device.
    std::vector<Share> devices;
    std::variant<OpaqueStep, RunStep, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl,
                 BreakDecl, SwapStep, SetStep, ForStep, DoStep, CallStep>
        action;

    /// The steps inside a loop, a group or a call; null for any other step.
    const Block* body() const;
    Block* body() { return const_cast<Block*>(std::as_const(*this).body()); }

    /// The first of its devices.
    uint32_t device() const { return devices.empty() ? 0 : devices.front().device; }

    /// Where the paths of its inputs start.
    Path folder() const { return folder_of(span); }

    /// It is `other`, or has it inside.
    bool holds(StepId other) const { return other >= id && other <= id + descendants; }

    enum class Role { opaque, device_work, output, check, host_state, group, loop };
    Role role() const;
    /// The variables that it gives a value, apart from those of the steps inside it.
    std::vector<uint32_t> variables_set() const;
};

}  // namespace clpipe
