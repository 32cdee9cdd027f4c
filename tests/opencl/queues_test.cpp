#include "opencl/queue/queues.hpp"

#include "opencl/memory/allocations.hpp"
#include "support/on_device.hpp"

namespace clpipe {
namespace {

/// Queues for three steps, whose commands write one int or copy it.
struct QueueBench {
    explicit QueueBench(bool is_serial = false)
        : queues(handles, log, nullptr, std::vector<bool>(3), is_serial) {}

    template <typename Call>
    Ticket submit(uint32_t queue, StepId step, std::vector<Ticket> waits, const Call& call) {
        const Placement placement{{++serial, queue, step}, std::move(waits)};
        queues.begin(&placement);
        queues.enqueue([&](const QueueSlot& slot) {
            events += slot.event != nullptr ? 1 : 0;
            call(slot);
        });
        queues.end();
        return placement.ticket;
    }

    Ticket set(uint32_t queue, cl_int value) {
        return submit(queue, StepId(0), {}, [&](const QueueSlot& slot) {
            slot.queue.enqueueFillBuffer(buffer, value, 0, 4, slot.waits, slot.event);
        });
    }

    cl_int get(size_t index) {
        cl_int value = 0;
        queues.begin(nullptr);
        queues.enqueue([&](const QueueSlot& slot) {
            slot.queue.enqueueReadBuffer(buffer, CL_FALSE, 4 * index, 4, &value);
        });
        queues.end();
        return value;
    }

    Device device{"cpu"};
    Device::Handles& handles = device.handles();
    cl::Buffer buffer{handles.context(), CL_MEM_READ_WRITE, 8};
    std::unique_ptr<Progress> progress = std::make_unique<Progress>();
    ProgressLog log{*progress, 3};
    Queues queues;
    uint64_t serial = 0;
    uint64_t events = 0;
};

TEST_CASE("a long series takes few events, and stays within the window") {
    QueueBench bench;
    const Progress::Queue& queue = bench.progress->queues[0];
    constexpr int commands = 3 * Progress::window;
    uint64_t most_in_flight = 0;
    for (int i = 1; i <= commands; ++i) {
        bench.set(0, i);
        most_in_flight = std::max(most_in_flight, queue.enqueued - queue.finished);
    }
    CHECK(most_in_flight < Progress::window);
    CHECK(bench.events <= 13);
    CHECK(bench.get(0) == commands);
    CHECK(queue.finished == commands);
}

TEST_CASE("a command waits for one on another queue that has no event of its own") {
    QueueBench bench;
    cl::UserEvent gate(bench.handles.context());
    const std::vector<cl::Event> closed{gate};
    bench.set(0, 1);
    bench.submit(0, StepId(0), {},
                 [&](const QueueSlot& slot) { slot.queue.enqueueBarrierWithWaitList(&closed, slot.event); });
    const Ticket written = bench.set(0, 2);
    CHECK(bench.events == 1);
    size_t waits = 0;
    bench.submit(1, StepId(1), {written}, [&](const QueueSlot& slot) {
        waits = slot.waits != nullptr ? slot.waits->size() : 0;
        slot.queue.enqueueCopyBuffer(bench.buffer, bench.buffer, 0, 4, 4, slot.waits, slot.event);
    });
    gate.setStatus(CL_COMPLETE);
    CHECK(waits == 1);
    CHECK(bench.get(1) == 2);

    const uint64_t before = bench.events;
    bench.set(0, 3);
    CHECK(bench.events == before + 1);
}

TEST_CASE("host memory lives until its command has ended") {
    QueueBench bench;
    HostArray data = HostArray::allocate({numeric_type(Scalar::i32), {1}});
    const std::weak_ptr<std::byte> storage = data.storage;
    const Placement placement{{1, 0, StepId(0)}};
    bench.queues.begin(&placement);
    bench.queues.hold(data);
    bench.queues.enqueue([&](const QueueSlot& slot) {
        slot.queue.enqueueWriteBuffer(bench.buffer, CL_FALSE, 0, 4, data.data(), slot.waits, slot.event);
    });
    bench.queues.end();
    data = {};
    CHECK(!storage.expired());
    bench.queues.drain();
    CHECK(storage.expired());
}

TEST_CASE("in a serial run each command has ended when the next begins") {
    QueueBench bench(true);
    for (uint64_t count = 1; count <= 3; ++count) {
        bench.set(0, 1);
        CHECK(bench.progress->queues[0].finished == count);
    }
}

TEST_CASE("an image is created only for the use that the device lists its format for") {
    Device device("cpu");
    const test::OnDevice job(
        device, "images: {p: {order: rgba, type: float, size: [2, 2], init: 0}}\nsteps: [{print: p}]");
    const auto flags = [&] {
        return Allocations(device.handles(), job.pipeline, 0).image(ResourceId(0)).getInfo<CL_MEM_FLAGS>();
    };
    CHECK(flags() == CL_MEM_READ_WRITE);
    Access listed = Access::read_write;
    SECTION("reading") {
        listed = Access::read_only;
    }
    SECTION("writing") {
        listed = Access::write_only;
    }
    for (SupportedFormats& list : device.handles().profile.image_formats) {
        if (list.access != listed) list.formats.clear();
    }
    CHECK(flags() ==
          static_cast<cl_mem_flags>(listed == Access::read_only ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY));
}

TEST_CASE("a timer with a resolution of 0 is no timer") {
    const Device device("cpu");
    CHECK(device.has_timer());
    device.handles().profile.properties["profiling_timer_resolution"] = uint64_t{0};
    CHECK(!device.has_timer());
}

}  // namespace
}  // namespace clpipe
