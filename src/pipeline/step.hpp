#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "document/step_decl.hpp"
#include "types/type.hpp"

namespace clpipe {

/// Indices into the tables of a `Pipeline`.
using StepId = uint32_t;
using ResourceId = uint32_t;
using KernelId = uint32_t;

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
    /// A buffer under `reinterpret`.
    bool reinterpreted = false;
};

// Every expression in a step is bound. A kind of step that needs nothing more is its declaration.

struct RunStep {
    KernelId kernel = 0;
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
    /// The slots of the two names.
    uint32_t first = 0;
    uint32_t second = 0;
};

struct SetStep {
    struct Assignment {
        uint32_t variable = 0;
        Expr value;
    };
    std::vector<Assignment> assignments;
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
};

/// Stands for a step that has an error, or that needs a limit which the profile lacks.
/// It may have written anything.
struct OpaqueStep {};

struct Step {
    StepId id = 0;
    /// Its `id`, or else a description such as "run saxpy" or "init x".
    std::string label;
    bool has_id = false;
    /// The `init` of a resource, which is a fill ahead of the steps.
    bool is_init = false;
    Span span;
    std::optional<StepId> parent;
    Expr condition;
    std::vector<StepId> after;
    /// Into `Pipeline::queues`.
    std::optional<uint32_t> queue;
    /// Its own and those of the blocks around it.
    std::vector<std::string> allow;
    std::variant<OpaqueStep, RunStep, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl,
                 SwapStep, SetStep, ForStep, DoStep>
        action;

    /// The steps inside a loop or a group; null for any other step.
    const Block* body() const;
};

}  // namespace clpipe
