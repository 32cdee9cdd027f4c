#pragma once

#include <limits>
#include <map>
#include <set>
#include <span>

#include "engine/engine.hpp"
#include "library/given.hpp"
#include "library/uses.hpp"

namespace clpipe {

/// Stands in a job for the array that each run gives.
class ArrayRelay final : public DataSource {
public:
    void produce(Range elements, std::byte* out) const override { current->produce(elements, out); }

    std::shared_ptr<const DataSource> current;
};

/// A job, and where the arguments of a run go in it.
struct KeptJob {
    Job job;
    /// These two parallel the arguments, and count only for those of that kind.
    std::vector<ResourceId> resources;
    std::vector<std::shared_ptr<ArrayRelay>> relays;
    /// For each of `Pipeline::changing_params`, its argument.
    std::vector<size_t> changing;
    PipelineUses uses;
    /// The files of its `init`s, which may have given it sizes, each as it was then.
    std::vector<std::pair<Path, std::string>> inputs;
    /// By slot: the caller has read it after the latest run, and so may well do that after the next.
    mutable std::vector<bool> was_read;
    double latest_seconds = std::numeric_limits<double>::infinity();

    std::vector<Value> changing_values(std::span<const Given> arguments) const;
};

using Prepare = std::function<Job(const std::vector<Bound>&)>;

/// Fails if a name is given twice.
std::vector<Bound> bind_all(std::span<const Given> arguments, const Document& document);

/// The jobs of one pipeline, by their params and by the types and shapes of their data.
///
/// A number that changes from run to run, such as a time step, would need a job for each value. So once it
/// has changed, the pipeline is checked with that param unknown, as it is for a value from device data. If
/// that leaves nothing unchecked, the one job serves every value.
class Jobs {
public:
    /// Null if `make` is needed.
    std::shared_ptr<KeptJob> find(std::span<const Given> arguments);
    /// The result may have errors, and is then not kept.
    std::shared_ptr<KeptJob> make(std::span<const Given> arguments, const Prepare& prepare,
                                  const Document& document);

private:
    struct Entry {
        std::shared_ptr<KeptJob> job;
        uint64_t last_use = 0;
    };

    bool leaves_open(const Given& given) const;
    std::string key_of(std::span<const Given> arguments, bool is_general) const;
    void keep(const std::string& key, std::shared_ptr<KeptJob> job);

    std::map<std::string, Entry> entries_;
    uint64_t uses_ = 0;
    /// By param: its first value.
    std::map<std::string, std::string> first_values_;
    /// By each param that has changed: whether it can be left open.
    std::map<std::string, bool> can_be_open_;
};

}  // namespace clpipe
