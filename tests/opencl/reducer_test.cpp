#include "opencl/memory/reducer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "support/on_device.hpp"
#include "types/convert.hpp"

namespace clpipe {

TEST_CASE("the device reduces as the host does") {
    Device device("cpu");
    Progress progress;
    std::mt19937_64 random(7);
    for (const char* type : {"char", "ulong", "half", "float3", "double"}) {
        const test::OnDevice world(device, fmt::format("buffers: {{a: {{type: {}, shape: 1000}}}}", type));
        ProgressLog log(progress, 0);
        const Allocations allocations(device.handles(), world.pipeline, 0);
        Queues queues(device.handles(), log, nullptr, {}, false);
        Reducer reducer(allocations, queues, {.use_cache = false});
        const View view{ResourceId(0), Slot(0), Region::whole({1000})};
        const HostArray data = HostArray::allocate(world.pipeline.resources[0].layout);
        const Scalar scalar = data.layout.type->scalar;
        const size_t size = size_of(scalar);
        // Each number is masked in its highest byte: any bits, then no NaN or infinity, then mostly
        // denormals.
        for (const int mask : {0xff, 0xbf, 0x80}) {
            for (size_t i = 0; i < data.bytes().size(); ++i)
                data.bytes()[i] = static_cast<std::byte>(random() & (i % size == size - 1 ? mask : 0xff));
            if (mask == 0xff && is_floating(scalar))
                store(Value::real(-HUGE_VAL), scalar, data.element(17), {});
            cl::CommandQueue(device.handles().context(), device.handles().device)
                .enqueueWriteBuffer(allocations.buffer(view.resource), CL_TRUE, 0, data.bytes().size(),
                                    data.data());
            for (const char* name : {"mean", "min", "max", "any", "all"}) {
                const Function& function = *find_function(name);
                queues.begin(nullptr);
                const std::optional<Summary> summary = reducer.summarize(view, function.reduction);
                queues.end();
                INFO(name << " of " << type << " with the mask " << mask);
                if (!summary && scalar == Scalar::f64 && mask == 0xff && adds_up(function.reduction))
                    continue;
                REQUIRE(summary);
                CHECK(to_string(summary->result(function, {})) ==
                      to_string(reduce_array(function, data, {data.layout.type}, {})));
            }
        }
    }
}

}  // namespace clpipe
