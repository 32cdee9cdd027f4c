#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/bound.hpp"
#include "pipeline/pipeline.hpp"

namespace clpipe {

class Resolver;

/// Matches what is bound to the declarations of one document, and takes params from bound data.
class BoundNames {
public:
    /// Reports and leaves out what the document does not declare, or declares as another kind of thing.
    /// Of two with one name, the later counts.
    BoundNames(const std::vector<Bound>& given, Resolver& resolver);

    /// Null unless `name` is bound to a `Kind`.
    template <typename Kind>
    const Kind* find(const std::string& name) const {
        const auto found = bound_.find(name);
        return found == bound_.end() ? nullptr : std::get_if<Kind>(&found->second->to);
    }
    const Span& place_of(const std::string& name) const { return bound_.at(name)->span; }

    /// The value of a param that was not given, if bound data settles it.
    std::optional<Value> infer(const std::string& param);
    /// The element types of the data whose declared type is a param, which the document need not know itself.
    const std::vector<Type>& inferred_types() const { return types_; }
    /// Null when the resource is not bound.
    const ResourceShape* shape_of(const ResourceDecl& declaration);
    /// Fails unless what is bound to `declaration`, if anything, is as `declared`.
    void require_match(const ResourceDecl& declaration, const ResourceShape& declared);
    /// The bound data's, or else its own.
    const std::optional<DataSpec>& init_of(const ResourceDecl& declaration) const;

private:
    /// A place where a param stands alone.
    struct Site {
        enum class Part { extent, type, order };
        const ResourceDecl* resource = nullptr;
        Part part = Part::extent;
        size_t axis = 0;
        size_t axes = 0;
    };

    /// The keys of a declaration, with those that it takes from the one that it is `like`.
    ResourceDecl spelled_out(const ResourceDecl& declaration) const;
    std::vector<std::pair<std::string, Site>> sites_in(const ResourceDecl& declaration) const;
    WantedElements wanted_by(const ResourceDecl& declaration);
    void explain_params(const ResourceDecl& declaration, Diagnostic& mismatch);

    Resolver& resolver_;
    std::map<std::string, const Bound*> bound_;
    /// By param: the first place in a bound resource.
    std::map<std::string, Site> sites_;
    /// By param: the resource that it was taken from.
    std::map<std::string, const ResourceDecl*> sources_;
    std::map<const ResourceDecl*, ResourceShape> shapes_;
    std::vector<Type> types_;
};

}  // namespace clpipe
