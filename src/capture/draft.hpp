#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capture/data_writer.hpp"
#include "capture/places.hpp"

namespace clpipe::capture {

/// A pipeline that says what a program did.
struct DraftedPipeline {
    YamlOutput yaml = YamlOutput::mapping();
    /// As in `StepList::Folded`.
    std::vector<const Operation*> origins;
    /// Where the program has made each buffer, image and sampler, by name.
    std::map<std::string, SiteId> made;
    /// What it lacks, each with its first site: "the kernel 'blur', because ...".
    std::map<std::string, const Operation*> omissions;
    uint64_t launches = 0;
    uint64_t checks = 0;
};

using KernelChoice = std::vector<std::string>;

/// For the rules to look at. It has the launches on `device`, and no data: a write is a fill with 0, and a
/// read a `print`.
DraftedPipeline draft_for_rules(const History& history, const DeviceProfile& device,
                                const KernelChoice& chosen);

/// For a replay. It writes the kernels and the data into `folder`.
DraftedPipeline draft_for_replay(const History& history, const KernelChoice& chosen, const Path& folder,
                                 HostPlaces& places);

}  // namespace clpipe::capture
