#include "kernel/bounds.hpp"

#include <algorithm>
#include <utility>

#include "kernel/slices.hpp"
#include "kernel/witness_search.hpp"

namespace clpipe {
namespace {

using namespace reflection;

Int distance_outside(Int index, uint64_t length) {
    return index < 0 ? -index : index - length + 1;
}

class BoundsWatcher : public ItemRunner {
public:
    using ItemRunner::ItemRunner;

    std::vector<OutOfBounds> findings;

private:
    void accessed(const Instruction& access) override {
        const Datum& address = value(access.a);
        if (!address.known || address.object == no_object || ir_.objects[address.object].is_single) return;
        const MemoryObject& object = ir_.objects[address.object];
        const uint64_t bytes = bytes_of(address.object);
        const AccessSite& site = ir_.sites[access.detail];
        const Int end = Int{address.number} + site.bytes;
        if (address.number >= 0 && end <= bytes) return;
        const OutOfBounds found{describe(witness(item(), current_pass()), site, address.object,
                                         address.number < 0 ? address.number : end - 1),
                                bytes / object.element_bytes, object.space == MemoryObject::Space::local};
        const auto earlier = std::ranges::find(findings, site.span, &OutOfBounds::span);
        if (earlier == findings.end()) {
            findings.push_back(found);
        } else if (distance_outside(earlier->index, earlier->length) <
                   distance_outside(found.index, found.length)) {
            *earlier = found;
        }
    }
};

class ReadWatcher : public ItemRunner {
public:
    ReadWatcher(const KernelIr& ir, LaunchFacts& launch, const ReadFilter& wanted)
        : ItemRunner(ir, launch, {}), wanted_(wanted) {}

    std::vector<ElementAccess> findings;

private:
    void accessed(const Instruction& access) override {
        const AccessSite& site = ir_.sites[access.detail];
        const uint32_t object = value(access.a).object;
        const bool uses_old = site.kind == AccessSite::Kind::read || site.kind == AccessSite::Kind::update;
        const auto bytes = uses_old && object < launch_.arguments.size() ? touched(access) : std::nullopt;
        if (!bytes || std::ranges::count(findings, object, &ElementAccess::parameter) > 0) return;
        PassId at = current_pass();
        while (at != 0 && pass(at).number == 0) at = pass(at).outer;
        if (!wanted_(object, site.span, at == 0, *bytes)) return;
        findings.push_back(describe(witness(item(), current_pass()), site, object, bytes->begin));
        findings.back().writes = false;
    }

    const ReadFilter& wanted_;
};

}  // namespace

std::vector<OutOfBounds> find_out_of_bounds(const KernelInfo& kernel, const NDRange& range,
                                            std::span<const ArgumentFacts> arguments) {
    if (!kernel.code || volume(range.global) == 0) return {};
    const KernelIr& ir = kernel.code->get(Slice::bounds);
    if (ir.code.empty()) return {};
    LaunchFacts launch{range, {arguments.begin(), arguments.end()}};
    if (!range.local) launch.range.local = kernel.required_group;
    BoundsWatcher watcher(ir, launch, {});
    run_likely_witnesses(watcher);
    std::ranges::sort(watcher.findings, {}, [](const OutOfBounds& each) { return each.span.offset; });
    return std::move(watcher.findings);
}

std::vector<ElementAccess> find_reads(const KernelInfo& kernel, LaunchFacts& launch,
                                      const ReadFilter& wanted) {
    ReadWatcher watcher(kernel.code->get(Slice::operations), launch, wanted);
    run_likely_witnesses(watcher);
    return std::move(watcher.findings);
}

}  // namespace clpipe
