#include <cstring>

#include "check/check.hpp"
#include "check/command_rules.hpp"
#include "device/profile_file.hpp"
#include "support/resolved.hpp"

using namespace clpipe;

namespace {

const std::string staged_kernel = R"(
kernels:
  - code: "kernel void k(global int* a, local int* t, int n) { a[get_global_id(0)] = n; }"
buffers:
  a: {type: int, shape: 1024, init: 0}
  b: {like: a}
steps:
)";

struct Checked : test::Resolved {
    explicit Checked(const std::string& steps)
        : Resolved(staged_kernel + steps), dry(dry_run(pipeline(), device, diagnostics)) {}

    std::string built_as(const BuiltKernel& kernel) const {
        Diagnostics found;
        check_built(pipeline(), device, dry, {kernel}, found);
        return found.all().empty() ? "" : test::code_of(found.all()[0]) + ": " + found.all()[0].message;
    }

    DeviceProfile device = load_profiles("nvidia-h100", "").front();
    DryRun dry;
};

/// Plays the device, whose buffers hold `value` everywhere.
class CheckedRun : public Visitor {
public:
    CheckedRun(const Checked& checked, int value)
        : pipeline_(checked.pipeline()),
          context_(pipeline_, checked.device, shown, RuleContext::OnError::stop),
          value_(value) {
        walk(pipeline_, *this);
    }

    void issue(const Command& command, WalkState& /*state*/) override {
        context_.look_at(command.step);
        rules_.check(command, {});
    }
    std::optional<HostArray> read(const Command& command, WalkState& /*state*/) override {
        HostArray array = HostArray::allocate(layout_of(std::get<ReadBack>(command.work).source, pipeline_));
        std::memcpy(array.data(), &value_, sizeof value_);
        return array;
    }
    void failed(const Diagnostic& diagnostic, const Step& /*step*/, WalkState& /*state*/) override {
        code = test::code_of(diagnostic);
    }

    std::string code;
    Diagnostics shown;

private:
    const Pipeline& pipeline_;
    RuleContext context_;
    CommandRules rules_{context_};
    int value_;
};

}  // namespace

TEST_CASE("a dry run is complete unless device data decides what a rule looks at") {
    const auto complete = [](const std::string& steps) { return Checked(steps).dry.complete; };
    CHECK(complete("- {run: k, args: [a, local(1), 1], global: 8}\n- assert: a[0] == 1"));
    CHECK(complete("- {run: k, args: [a, local(1), 'a[0]'], global: 8}"));
    CHECK(!complete("- {run: k, args: [a, local(1), 1], global: 'a[0]'}"));
    CHECK(!complete("- {run: k, args: [a, 'local(a[0])', 1], global: 8}"));
    CHECK(!complete("- {run: k, args: [a, local(1), 1], global: 8, if: 'a[0]'}"));
}

TEST_CASE("values from the device meet the same rules before the enqueue") {
    const Checked checked("- {run: k, args: [a, 'local(a[0])', 1], global: 'a[0]'}");
    CHECK(checked.diagnostics.all().empty());
    CHECK(CheckedRun(checked, 1024).code.empty());
    CHECK(CheckedRun(checked, 1025).code == "out-of-bounds");
    CHECK(CheckedRun(checked, 20000).code == "local-memory-size");
    CHECK(CheckedRun(checked, 20000).shown.all().empty());
}

TEST_CASE("a warning during a run is shown once, and the run goes on") {
    const Checked checked(
        "- for: t in range(3)\n  do: [{run: k, args: [a, 'local(a[0])', 1], global: t + 1}]");
    const CheckedRun run(checked, 49152 / 4);
    CHECK(run.code.empty());
    REQUIRE(run.shown.all().size() == 1);
    CHECK(test::code_of(run.shown.all()[0]) == "local-memory-margin");
}

TEST_CASE("guard bands count towards the limits on memory") {
    Checked checked("- {fill: b, with: 0}");
    const auto guarded = [&](const char* limit, uint64_t bytes) {
        DeviceProfile device = checked.device;
        device.properties[limit] = bytes;
        Diagnostics found;
        check_guarded_allocations(checked.pipeline(), device, found);
        return found.all().empty() ? "" : found.all()[0].message;
    };
    CHECK(guarded("max_mem_alloc_size", 135168).empty());
    CHECK(guarded("max_mem_alloc_size", 135167) ==
          "'a' is 135168 bytes with the bands of --guard, but nvidia-h100 allows 135167 in one allocation");
    CHECK(guarded("global_mem_size", 270336).empty());
    CHECK(
        guarded("global_mem_size", 270335).starts_with("the buffers and images add up to 270336 bytes with"));
}

TEST_CASE("the driver's figures for a kernel are checked against the largest launch") {
    const Checked checked(
        "- for: p in [128, 512, 64]\n  do: [{run: k, args: [a, local(p * 16), 1], global: 1024, local: p}]");
    CHECK(checked.built_as({512, 16384, 3, {}}).empty());
    CHECK(
        checked.built_as({256, 0, 3, {}}) ==
        "kernel-group-size: the work-group has 512 work-items, but nvidia-h100 reports at most 256 for 'k'");
    CHECK(checked.built_as({512, 16388, 3, {}}) ==
          "local-memory-size: as built, 'k' needs 49156 bytes of local memory, but nvidia-h100 has 49152");
}

TEST_CASE("the driver's parameters are compared with those read from the source") {
    const Checked checked("- {run: k, args: [a, local(1), 1], global: 8}");
    const auto with_last = [&](const BuiltKernel::Argument& last) {
        return checked.built_as(
            {64, 0, 3, {{"a", "int*", AddressSpace::global}, {"t", "int*", AddressSpace::local}, last}});
    };
    CHECK(with_last({"n", "int", {}}).empty());
    CHECK(with_last({"n", "some_typedef", {}}).empty());
    CHECK(with_last({"n", "float", {}}) ==
          "signature-mismatch: nvidia-h100 built the parameter 'n' as float, but clpipe read it as int");
    CHECK(with_last({"n", "int*", AddressSpace::global}).starts_with("signature-mismatch"));
    CHECK(checked.built_as({64, 0, 4, {}}) ==
          "signature-mismatch: nvidia-h100 built 'k' with 4 parameters, but clpipe read 3 in the source");
}
