#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/diagnostic.hpp"
#include "pipeline/resolve.hpp"
#include "pipeline/resolve/bound_names.hpp"
#include "types/type.hpp"

namespace clpipe {

struct Calls;

/// Keeps the recursion well inside a thread's stack.
constexpr size_t longest_declaration_chain = 200;

/// The declarations of a document. Each is resolved on first use, so they may come in any order.
/// One with an error is reported once, and its uses throw `AlreadyReported`.
class Resolver final : public Scope {
public:
    struct Symbol {
        enum class Kind { param, let, resource, sampler, variable };
        Kind kind = Kind::param;
        uint32_t index = 0;
        Span span;
    };

    /// `of_call` has the devices of the `call` step, if `source` is a called file.
    Resolver(const Document& source, const DeviceProfile& profile, const ResolveOptions& options,
             Diagnostics& sink, Calls& shared, const std::vector<Share>& of_call = {});

    /// Resolves and reports those that nothing has used yet.
    void resolve_params();
    void resolve_declarations();
    /// From here on, the shape behind a name that is swapped with another shape is left open.
    void begin_steps(std::vector<bool> reshaped) { reshaped_ = std::move(reshaped); }
    bool is_offline() const { return offline_; }
    /// It is a param, and no case, assignment or argument gives it a value.
    bool takes_default(const std::string& name) const;

    const Symbol* symbol(const std::string& name) const;
    /// Nothing unless `name` is of that kind.
    std::optional<uint32_t> index_of(const std::string& name, Symbol::Kind kind) const;
    /// Fails unless `name` is a buffer or an image.
    Slot resource_slot(const Name& name);
    const Resource& resource(uint32_t slot, const Span& use);
    const Program& program(uint32_t index, const Span& use);
    Type declared_struct(uint32_t index, const Span& use);
    /// After `resolve_declarations`. Adds the kernel, as `current_device` reads it, to `Pipeline::kernels` if
    /// it is not there.
    KernelId launched_kernel(const Name& name);
    /// After the steps. Drops the readings of sources that no step needs, and checks those that remain.
    void settle_programs();
    /// The profile of `current_device`.
    const DeviceProfile& device() const;

    /// Evaluates an expression that may not depend on anything that the steps do.
    Value constant(const Expr& expr);
    Text constant_text(const Template& text);
    bool constant_condition(const Expr& expr);
    /// What a resource starts with. Null unless its `init` is a file or a list that needs no step to have
    /// run.
    const DataSource* first_contents(uint32_t slot, const Span& use);
    /// The value of `bound`, which may be null, if it reads only such resources; else `bound` itself.
    Expr with_first_contents(const Expr& bound);
    /// Lets the later uses of a variable know what kind of value it is given.
    void note_assignment(uint32_t variable, const Expr& value);

    /// Throws `AlreadyReported` if something that was not found may be in a source with errors.
    void blame_broken_programs();
    /// False once there are so many errors that a search for each would take quadratic time.
    bool suggests() const { return diagnostics.error_count() < 100; }

    Expr find(const Name& name) override;
    Type find_type(const Name& name) override;
    bool declares_type(const std::string& name) override;
    std::vector<std::string> names() override;
    const ResourceShape* fixed_shape(uint32_t slot, const Span& span) override;
    const ResourceShape* fixed_extents(uint32_t slot, const Span& span) override;
    Value device_property(const Name& name) override;
    Value has_extension(const std::string& name) override;
    void warn(const Diagnostic& problem) override;

    const Document& document;
    Diagnostics& diagnostics;
    Calls& calls;
    /// Of the steps that name none.
    std::vector<Share> default_devices;
    /// That of the step being resolved, and before the steps the first default one.
    uint32_t current_device = 0;
    BoundNames given;
    Pipeline pipeline;
    /// As in `Resolution`.
    std::optional<Condition> unmet;
    /// The constraints that only a walk can judge, bound.
    std::vector<Condition> open_constraints;
    /// How many calls have taken each name for their scope.
    std::map<std::string, uint32_t> call_names;
    /// Takes the warnings while a step is being resolved.
    Warn warn_in_step;

private:
    enum class Stage { waiting, resolving, resolved, failed };

    void declare(const Name& name, Symbol::Kind kind, size_t index);
    void declare_variables(const std::vector<StepDecl>& steps);
    void demand(Stage& stage, const std::string& name, const Span& use, const std::function<void()>& work);
    Expr param(uint32_t index, const Span& use);
    Expr let(uint32_t index, const Span& use);
    Type kernel_type(const Name& name);
    bool needs_no_step(const Expr& bound);
    void add_kernels(uint32_t declaration, uint32_t program);
    void read_programs_again();

    const DeviceProfile& only_device_;
    bool offline_;
    std::unordered_map<std::string, Symbol> symbols_;
    std::unordered_map<std::string, uint32_t> struct_indices_;
    /// By device, and then by "name" and by "program.name".
    std::map<uint32_t, std::map<std::string, std::vector<Kernel>>> kernels_;
    /// By declaration: the programs that are its readings.
    std::map<uint32_t, std::vector<uint32_t>> readings_;
    std::map<std::pair<uint32_t, const KernelInfo*>, KernelId> kernel_ids_;
    /// Not yet bound; null where none is given.
    std::vector<Expr> param_values_;
    std::vector<Expr> lets_;
    std::vector<Stage> param_stages_, let_stages_, struct_stages_, program_stages_, resource_stages_;
    /// The declarations being resolved, outermost first.
    std::vector<std::pair<const Stage*, std::string>> chain_;
    /// By resource, once it has been asked for.
    std::map<uint32_t, std::pair<Stage, std::shared_ptr<const DataSource>>> first_contents_;
    /// The shapes of buffers whose element type is not known yet.
    std::map<uint32_t, ResourceShape> untyped_shapes_;
    /// By variable: `ExprNode::list_test` and `holds_list`.
    std::unordered_map<uint32_t, std::pair<ExprNode::ListTest, bool>> assigned_;
    std::vector<bool> reshaped_;
};

/// Resolves all of it, as far as its requirements and constraints allow.
void resolve_document(const ResolveOptions& options, Resolver& resolver);

// What the resolver calls on the first use of each kind of declaration.

Type resolve_type(const TypeRef& type, Resolver& resolver);
Type resolve_struct(const StructDecl& declaration, Resolver& resolver);
/// Fails if the host cannot share data of this type. `what` names its holder.
void require_shareable(const Type& type, const std::string& what, const Span& span);

/// Those that `shares` names, or else `inherited`.
std::vector<Share> resolve_shares(const std::vector<ShareDecl>& shares, const std::vector<Share>& inherited,
                                  Resolver& resolver);
/// For `Resolver::default_devices`.
std::vector<Share> first_devices(const Document& document, const Calls& calls,
                                 const std::vector<Share>& of_call);

Program resolve_program(const ProgramDecl& declaration, Resolver& resolver);
/// The error for a source whose declarations cannot be trusted.
void report_broken_program(const Program& program, Diagnostics& diagnostics);

Resource resolve_resource(const ResourceDecl& declaration, Resolver& resolver);
const ChannelOrder* resolve_channel_order(const Template& text, Resolver& resolver);
const ChannelType* resolve_channel_type(const Template& text, Resolver& resolver);
/// Each extent is at least 1. `owner` names what they measure.
Shape resolve_extents(const std::vector<Expr>& extents, const std::string& owner, Resolver& resolver);

/// The `struct-layout` error for two structs that differ, with both laid out side by side.
Diagnostic layout_difference(const TypeInfo& ours, const TypeInfo& theirs, bool in_host_source);

}  // namespace clpipe
