#pragma once

#include "pipeline/resolve/resolver.hpp"

namespace clpipe {

/// For each of the document's params: its default, the case's value or that of `--set`.
std::vector<Expr> choose_params(const Document& document, const ResolveOptions& options,
                                Diagnostics& diagnostics);

Type resolve_type(const TypeRef& type, Resolver& resolver);
Type resolve_struct(const StructDecl& declaration, Resolver& resolver);
/// Fails if the host cannot share data of this type. `what` names its holder.
void require_shareable(const Type& type, const std::string& what, const Span& span);

Program resolve_program(const ProgramDecl& declaration, Resolver& resolver);
/// The error for a source whose declarations cannot be trusted.
void report_broken_program(const Program& program, Resolver& resolver);

Resource resolve_resource(const ResourceDecl& declaration, Resolver& resolver);
/// Each extent is at least 1. `owner` names what they measure.
Shape resolve_extents(const std::vector<Expr>& extents, const std::string& owner, Resolver& resolver);

}  // namespace clpipe
