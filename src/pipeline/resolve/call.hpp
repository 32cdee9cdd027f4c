// `call` steps. The called file is resolved as a pipeline of its own, with the arguments bound to its names
// (call.cpp). Its tables and steps are then moved into the caller's, as a linker would (inline_call.cpp). So
// names cannot clash, and later stages see one pipeline.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// What the resolvers of a pipeline and of all that it calls have in common.
struct Calls {
    struct File {
        std::optional<Document> document;
        Diagnostics diagnostics;
    };

    /// As in `ResolveOptions`, of the outermost file.
    std::vector<NamedDevice> devices;
    /// As in `Resolution`.
    uint32_t unmet_device = 0;
    /// Each is parsed once, however its folder is spelled, so that equal calls have equal programs.
    std::map<Path, File> files;
    /// The files being resolved, outermost first.
    std::vector<Path> chain;
    /// Both count a file each time that it is called.
    uint64_t count = 0;
    uint64_t bytes = 0;
    bool is_past_limit = false;
};

/// Turns the latest step of the caller, which stands as opaque, into the call, and adds the steps inside it.
void resolve_call(const CallDecl& declaration, bool switched_off, Resolver& caller);

/// One argument of a call, with its expression bound in the caller's scope.
struct Passed {
    Bound bound;
    std::variant<Expr, Template> value;
};

/// The same, once `callee` has resolved its document with `arguments`. It takes the callee's pipeline apart.
/// `scope` goes in front of the callee's names.
void inline_call(Resolver& callee, const std::vector<Passed>& arguments, const std::string& scope,
                 Pipeline& caller);

}  // namespace clpipe
