#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "execute/run.hpp"

namespace clpipe {

/// Lets the many runs of a search make their inputs and references once, in whichever process comes first.
///
/// Each piece of data has a *key*, a digest of all that it comes from. That of a formula or a file covers its
/// bound expressions and the keys of the buffers that they read. That of a launch covers the program, the
/// range and the arguments. So data that depends on a tuned param has another key in each configuration, and
/// nothing has to know which params those are. What a timed launch writes, what a loop does, and whatever is
/// in doubt has no key, nor has anything made from it.
///
/// The data lies in files named by their keys. Only a run that has passed adds any, since a wrong kernel may
/// have damaged the buffers that a reference was made from.
class KeptData {
public:
    explicit KeptData(Run& run);

    /// In place of `open_data`.
    std::shared_ptr<const DataSource> open(const DataToOpen& data, const DataTarget& target,
                                           WalkState& state);
    /// Hears of each command, in order. True for a launch that is to go through `restore_or`.
    bool takes_over(const Command& command, const WalkState& state);
    /// Writes what that launch wrote in an earlier run, or else calls `launch` and keeps what it wrote.
    void restore_or(const Placement& placement, const std::function<void()>& launch);
    void forget(ResourceId resource) { key_of(resource).clear(); }
    /// Hands what this run has made to the later ones.
    void share() const;

private:
    std::string& key_of(ResourceId resource) { return keys_[run_.pipeline.memory_of(resource)]; }
    // Each adds to `text`, and is false for something with no key.
    bool describe(const Expr& expr, const WalkState& state, std::string& text);
    bool describe(const DataSpec& spec, const WalkState& state, std::string& text);
    bool describe(const Command& command, std::string& text);

    std::optional<HostArray> find(const std::string& key, const ArrayLayout& layout) const;
    bool has_room_for(const ArrayLayout& layout);

    Run& run_;
    /// By resource: that of its present contents, or empty.
    std::vector<std::string> keys_;
    /// The step whose data was opened last, and the key of that.
    std::pair<const Step*, std::string> opened_;
    /// What the launch that was taken over writes, with the keys.
    std::vector<std::pair<View, std::string>> results_;
    std::map<std::string, HostArray> made_;
    /// Of the folder and `made_` together; found when first needed.
    std::optional<uint64_t> bytes_;
};

}  // namespace clpipe
