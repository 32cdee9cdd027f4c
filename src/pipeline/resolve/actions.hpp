#pragma once

#include "pipeline/resolve/expressions.hpp"
#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// Resolves what steps do, apart from the steps inside them. Every mistake goes to `problems`, and
/// the result is an `OpaqueStep` if the mistakes leave nothing to check.
class ActionResolver {
public:
    explicit ActionResolver(Resolver& resolver);

    /// Also gives `step` a label, unless it has one.
    Action resolve(const StepDecl& declaration, Step& step, Diagnostics& problems);
    Action resolve_init(const ResourceDecl& declaration, const Step& step);

private:
    Action unbound(const StepDecl& declaration);
    Action bound(Action action, const Step& step, Diagnostics& problems);
    Action resolve_run(const RunDecl& declaration, Step& step, Diagnostics& problems);
    Kernel find_kernel(const Name& name);
    Action resolve_swap(const SwapDecl& declaration);
    SetStep swap_variables(const SwapDecl& declaration);
    uint32_t variable_slot(const Name& name) const;

    Resolver& resolver_;
    /// By "name" and by "program.name".
    std::map<std::string, std::vector<Kernel>> kernels_;
    std::map<std::pair<uint32_t, const KernelInfo*>, KernelId> kernel_ids_;
};

}  // namespace clpipe
