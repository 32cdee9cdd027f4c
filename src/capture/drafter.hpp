#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/draft.hpp"

namespace clpipe::capture {

/// What the two kinds of draft share: the declarations, the launches and the copies.
class PipelineDrafter {
public:
    explicit PipelineDrafter(std::vector<const Operation*> operations);
    virtual ~PipelineDrafter() = default;

    DraftedPipeline draft() &&;

protected:
    virtual void add(const Operation& operation) = 0;
    virtual void describe_source(const CapturedSource& source, const std::string& name,
                                 YamlOutput& entry) = 0;
    /// A pipeline needs a step.
    virtual YamlOutput step_for_nothing() const { return YamlOutput::mapping({{"print", "0"}}); }
    /// Where in the program something comes from, for a comment; may be empty.
    virtual std::string comment_on(SiteId /*site*/) { return {}; }

    DeclaredMemory& declared(const Area& area) { return declarations_.of(*area.memory, now_); }
    std::string slice(const Area& piece, DraftStep& step);
    /// A step with a `reason` is written as a comment.
    void add_step(YamlOutput form, DraftStep step, const Operation& origin, const std::string& reason = "");
    void add_launch(const Operation& launch, const std::string& reason_to_skip = "");
    void add_copy(const Operation& copy);
    /// Makes `data` the `init` if it can. `data` puts the numbers of each piece into its step.
    void add_fill(
        const Operation& origin,
        const std::function<YamlOutput(const Area& piece, uint64_t bytes_before, DraftStep&)>& data);

    const std::vector<const Operation*> operations_;
    DraftedPipeline draft_;

private:
    YamlOutput argument_yaml(const Parameter& parameter, const TracedArgument& argument, DraftStep& step);
    const std::string& sampler_name(const TracedSampler& sampler, const std::string& wanted);
    std::string kernel_name(const TracedKernel& kernel);
    void add_declarations();

    std::vector<const CapturedSource*> sources_;
    std::vector<std::string> source_names_;
    /// Those with a kernel whose name another has too.
    std::set<const CapturedSource*> named_sources_;
    /// How often each site writes to the memory that another site makes.
    std::map<std::pair<SiteId, SiteId>, uint64_t> writes_;
    MemoryDeclarations declarations_;
    StepList steps_;
    size_t now_ = 0;
    YamlOutput samplers_ = YamlOutput::mapping();
    std::map<std::tuple<bool, Addressing, Filter>, std::string> sampler_names_;
    /// The sizes of the values that are passed as bytes.
    std::set<uint64_t> byte_structs_;
};

}  // namespace clpipe::capture
