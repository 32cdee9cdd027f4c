#include <CL/cl.h>

#include <clpipe/clpipe.hpp>
#include <future>
#include <numeric>
#include <span>

#include "support/catch.hpp"

namespace clpipe::v1 {
namespace {

constexpr const char* adding = R"(
params: {n: 4, amount: 1, passes: 1, T: int}
constraints: amount != 13
require: passes < 100
kernels:
  - defines: {T: {text: "${T}"}}
    code: "kernel void add(global const T* a, global T* b, T by) { b[get_global_id(0)] = a[get_global_id(0)] + by; }"
buffers:
  data: {type: "${T}", shape: n, init: 0}
  spare: {like: data}
steps:
  - for: t in range(passes)
    do: [{run: add, args: [data, spare, amount], global: n}, {swap: [data, spare]}]
  - print: first ${data[0]}
  - assert: data[0] >= 0
)";

constexpr const char* shaped = R"(
params: {n: 2, rows: 1, columns: 2, w: 1, h: 1}
structs: {Body: {mass: float, at: float3}}
buffers:
  bodies: {type: Body, shape: n, init: 0}
  points: {type: float3, shape: n, init: bodies.at}
  halves: {type: half, shape: [rows, columns], init: 0}
images:
  photo: {order: rgba, type: unorm_int8, size: [w, h], init: 0}
)";

const Options on_cpu{.device = "cpu"};

template <typename Kind, typename Work>
std::string text_of(const Work& work) {
    try {
        work();
    } catch (const Kind& error) {
        return error.what();
    }
    return "nothing was thrown";
}

template <typename Kind, typename Work>
void check_throws(const char* phrase, const Work& work) {
    const std::string text = text_of<Kind>(work);
    INFO(text);
    CHECK(text.find(phrase) != std::string::npos);
}

/// A context of the test's own, as a program that uses OpenCL has.
class OwnContext {
public:
    OwnContext() {
        std::array<cl_platform_id, 8> platforms{};
        cl_uint count = 0;
        clGetPlatformIDs(platforms.size(), platforms.data(), &count);
        cl_device_id device = nullptr;
        for (cl_uint i = 0; i < count && device == nullptr; ++i)
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue_ = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    }
    OwnContext(const OwnContext&) = delete;
    OwnContext& operator=(const OwnContext&) = delete;
    ~OwnContext() {
        std::ranges::for_each(made_, clReleaseMemObject);
        clReleaseCommandQueue(queue_);
        clReleaseContext(context);
    }

    cl_mem buffer(std::vector<int> values, cl_mem_flags access = CL_MEM_READ_WRITE) {
        return made_.emplace_back(clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR,
                                                 values.size() * sizeof(int), values.data(), nullptr));
    }

    cl_mem over(int* value) {
        return made_.emplace_back(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(int), value, nullptr));
    }

    cl_mem part_of(cl_mem buffer, size_t first, size_t count) {
        const cl_buffer_region region{first * sizeof(int), count * sizeof(int)};
        return made_.emplace_back(
            clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
    }

    cl_mem image(std::vector<cl_uchar> pixels) {
        const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
        const cl_image_desc sides{CL_MEM_OBJECT_IMAGE2D, pixels.size() / 4, 1};
        return made_.emplace_back(
            clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &sides, pixels.data(), nullptr));
    }

    std::vector<int> read(cl_mem buffer, size_t count) const {
        std::vector<int> values(count);
        clEnqueueReadBuffer(queue_, buffer, CL_TRUE, 0, count * sizeof(int), values.data(), 0, nullptr,
                            nullptr);
        return values;
    }

    cl_context context = nullptr;

private:
    cl_command_queue queue_ = nullptr;
    std::vector<cl_mem> made_;
};

TEST_CASE("spans go in and out, and give the params their values") {
    const Pipeline add = loads(adding, on_cpu);
    const std::vector<float> numbers{1, 2, 3.5};
    const Result result = add.run({{"data", std::span(numbers)}, {"amount", 0.5}, {"passes", 3}});
    CHECK(result.get<float>("data") == std::vector<float>{2.5, 3.5, 5});
    CHECK(result.shape("spare") == std::vector<uint64_t>{3});
    CHECK(result.output == "first 2.5\n");
    std::array<cl_short, 4> out{};
    add.run({{"T", "short"}}).read("data", std::span(out));
    CHECK(out[3] == 1);
    check_throws<Invalid>("holds float, of 4 bytes, but this is int", [&] { result.get<int>("data"); });
    check_throws<Invalid>("has 3 elements, but the span has 2",
                          [&] { result.read("data", std::vector<float>(2)); });
    check_throws<Invalid>("did you mean 'data'", [&] { result.on_device("dta"); });
}

TEST_CASE("vectors, structs, halves and pixels have the kernel's layout") {
    struct Body {
        cl_float mass;
        cl_float3 at;
    };
    struct Tight {
        float mass;
        std::array<float, 3> at;
    };
    const Pipeline pipeline = loads(shaped, on_cpu);
    const std::vector<Body> bodies{{1, {{2, 3, 4}}}};
    const std::vector<cl_half> halves{0x3c00, 0, 0, 0x4000, 0, 0};
    const std::vector<cl_uchar4> pixels{{{1, 2, 3, 4}}, {{5, 6, 7, 8}}};
    const Result result =
        pipeline.run({{"bodies", bodies}, {"halves", halves, {2, 3}}, {"photo", pixels, {2, 1}}});
    CHECK(result.get<cl_float3>("points")[0].s[2] == 4);
    CHECK(result.get<Body>("bodies")[0].mass == 1);
    CHECK(result.get<cl_half>("halves") == halves);
    CHECK(result.shape("photo") == std::vector<uint64_t>{2, 1, 4});
    CHECK(result.get<cl_uchar4>("photo")[1].s[0] == 5);
    CHECK(result.get<cl_uchar>("photo")[7] == 8);
    check_throws<Invalid>("holds Body, of 32 bytes, but this is a struct, of 16 bytes", [&] {
        pipeline.run({{"bodies", std::vector<Tight>(2)}});
    });
    check_throws<Invalid>("but this is int4", [&] { pipeline.run({{"points", std::vector<cl_int4>(2)}}); });
    check_throws<Invalid>("the shape [4, 2] has 8", [&] { pipeline.run({{"halves", halves, {4, 2}}}); });
    check_throws<Invalid>("a span has no size", [&] { pipeline.run({{"photo", pixels}}); });
}

TEST_CASE("each way to fail has its exception, and leaves the pipeline usable") {
    const Pipeline add = loads(adding, on_cpu);
    check_throws<WrongResult>("error[assertion]", [&] { add.run({{"amount", -1}}); });
    check_throws<Skipped>("passes < 100", [&] { add.run({{"passes", 100}}); });
    check_throws<Invalid>("given twice", [&] { add.run({{"n", 1}, {"n", 2}}); });
    check_throws<Invalid>("unknown-key", [] { loads("stps: []"); });
    check_throws<NoDevice>("no such thing", [] { loads(adding, {.device = "no such thing"}); });
    check_throws<Broken>(
        "timeout", [] { loads("timeout: 0.01\nsteps: [{while: true, do: {set: {a: 1}}}]", on_cpu).run(); });
    try {
        add.validate({"all"}, {{"amount", 13}});
        FAIL("it is valid");
    } catch (const Error& error) {
        CHECK(error.diagnostics.at(0).code == "constraint");
        CHECK(error.diagnostics.at(0).location->line == 3);
    }
    CHECK(add.run().get<int>("data")[0] == 1);
}

TEST_CASE("a program's own context and memory are used in place") {
    OwnContext own;
    const Pipeline add = loads(adding, {.context = own.context});
    cl_mem buffer = own.buffer({1, 2, 3});
    for (const int passes : {1, 2}) add.run({{"data", buffer}, {"T", "int"}, {"passes", passes}});
    CHECK(own.read(buffer, 3) == std::vector{4, 5, 6});
    add.run({{"data", buffer, {2}}, {"T", "int"}});
    CHECK(own.read(buffer, 3) == std::vector{5, 6, 6});

    const Pipeline copy =
        loads("buffers: {a: {type: int, shape: 3}, b: {like: a}}\nsteps: [{copy: a, to: b}]",
              {.context = own.context});
    cl_mem target = own.buffer({0, 0, 0}, CL_MEM_READ_ONLY);
    copy.run({{"a", buffer}, {"b", target}});
    CHECK(own.read(target, 3) == std::vector{5, 6, 6});
    CHECK(loads(shaped, {.context = own.context})
              .run({{"photo", own.image({1, 2, 3, 4})}})
              .get<cl_uchar>("photo")[2] == 3);

    check_throws<Invalid>("is also that for 'a'", [&] { copy.run({{"a", buffer}, {"b", buffer}}); });
    check_throws<Invalid>("has 12 bytes, but long[2] takes 16", [&] {
        add.run({{"data", buffer}, {"T", "long"}});
    });
    check_throws<Invalid>("a cl_mem has none", [&] { add.run({{"data", buffer}}); });
    check_throws<Invalid>("is null", [&] { add.run({{"data", cl_mem()}}); });
    check_throws<Invalid>("another OpenCL context", [&] {
        loads(adding, on_cpu).run({{"data", buffer}, {"T", "int"}});
    });
}

TEST_CASE("memory that OpenCL restricts is worked on through a copy") {
    OwnContext own;
    const Pipeline mark = loads(R"(
kernels: [{code: "kernel void mark(global const int* a, global int* b) { b[0] = a[0] + 1; }"}]
buffers: {a: {type: int, shape: 256}, b: {like: a}}
steps: [{run: mark, args: [a, "b[128:256]"], global: 1}, {assert: "a[0] == 4"}]
)",
                                {.context = own.context});
    cl_mem pool = own.buffer(std::vector(512, 4));
    mark.run({{"a", pool, {256}}, {"b", own.part_of(pool, 256, 256)}});
    CHECK(own.read(pool, 512)[384] == 5);
    const Result result = mark.run({{"a", own.buffer(std::vector(256, 4), CL_MEM_HOST_NO_ACCESS)}});
    CHECK(result.get<int>("a")[255] == 4);
}

TEST_CASE("a variant serves only the values and the memory that it was built for") {
    OwnContext own;
    const Pipeline tell = loads(R"yaml(
specialize: true
params: {n: 1}
kernels: [{code: "kernel void tell(global int* a, int n) { a[0] = n + 100 * __builtin_constant_p(n); }"}]
buffers: {a: {type: int, shape: 1}}
steps: [{run: tell, args: [a, n], global: 1, local: 1}]
)yaml",
                                {.context = own.context});
    const auto told = [&](cl_mem memory, int n) {
        tell.run({{"a", memory}, {"n", n}});
        return own.read(memory, 1)[0];
    };
    alignas(128) static std::array<int, 2> host{};
    cl_mem buffer = own.buffer({0});
    CHECK(told(buffer, 1) == 101);
    CHECK(told(own.over(&host[1]), 1) == 1);
    CHECK(told(buffer, 2) == 102);
    // By now one job serves every value.
    CHECK(told(buffer, 3) == 3);
}

TEST_CASE("pipelines on separate threads pass data on the device") {
    const OnDevice start = loads(adding, on_cpu).run({{"n", 64}}).on_device("data");
    const auto count_up = [&](int amount) {
        const Pipeline add = loads(adding, on_cpu);
        OnDevice data = start;
        for (int i = 0; i < 20; ++i) {
            data = add.run({{"data", data}, {"amount", amount}}).on_device("data");
            // Another range, which some drivers cannot run beside the first.
            add.run({{"n", 1000 * amount}});
        }
        return add.run({{"data", data}, {"passes", 0}}).get<int>("data")[63];
    };
    auto other = std::async(std::launch::async, count_up, 2);
    CHECK(count_up(3) == 61);
    CHECK(other.get() == 41);
}

}  // namespace
}  // namespace clpipe::v1
