// clpipe as a C++20 library. docs/library.md is its manual.
//
//     const clpipe::Pipeline scale = clpipe::load("scale.yaml");
//     const std::vector<float> y = scale.run({{"x", x}, {"factor", 3}}).get<float>("y");

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// What cl_context and cl_mem point to.
struct _cl_context;
struct _cl_mem;

#pragma GCC visibility push(default)

namespace clpipe::v1 {

struct Location {
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
    uint32_t length = 0;
};

struct Remark {
    /// "note" or "help"
    std::string kind;
    std::string message;
    std::optional<Location> location;
};

struct Diagnostic {
    /// "error" or "warning"
    std::string severity;
    std::string code;
    std::string message;
    std::optional<Location> location;
    std::vector<Remark> remarks;
};

struct Report {
    std::vector<Diagnostic> diagnostics;
    std::vector<std::string> not_checked;
    /// The text of the `print` steps.
    std::string output;
};

/// `what()` is the text that the command line would show.
struct Error : std::runtime_error, Report {
    Error(const std::string& text, Report report) : std::runtime_error(text), Report(std::move(report)) {}
};

/// The pipeline, its kernels or the arguments have a mistake.
struct Invalid : Error {
    using Error::Error;
};

/// An `expect` or an `assert` has failed.
struct WrongResult : Error {
    using Error::Error;
};

/// The driver or the machine has failed.
struct Broken : Error {
    using Error::Error;
};

struct NoDevice : Error {
    using Error::Error;
};

/// The device does not meet a `require`.
struct Skipped : Error {
    using Error::Error;
};

namespace detail {

struct Access;
struct Memory;

struct Element {
    /// 'i', 'u' or 'f' for a scalar or a vector, and 0 for a struct.
    char kind = 0;
    size_t scalar_size = 0;
    size_t size = 0;
};

struct Array {
    Element element;
    const void* data = nullptr;
    size_t count = 0;
};

template <typename T>
constexpr Element element_of() {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool>,
                  "a device holds numbers, vectors such as cl_float4, and structs of those");
    if constexpr (std::is_arithmetic_v<T>) {
        return {std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u', sizeof(T), sizeof(T)};
    } else if constexpr (std::is_union_v<T> && requires(T vector) { vector.s[0]; }) {
        Element lane = element_of<std::remove_extent_t<decltype(T::s)>>();
        lane.size = sizeof(T);
        return lane;
    } else {
        return {0, 0, sizeof(T)};
    }
}

template <typename T>
concept Elements = std::ranges::contiguous_range<T> && std::ranges::sized_range<T> &&
    !std::is_convertible_v<const T&, std::string_view>;

}  // namespace detail

/// A buffer or an image of a result, to be the argument of another run.
class OnDevice {
    friend class Result;
    friend struct detail::Access;
    explicit OnDevice(std::shared_ptr<const detail::Memory> memory) : memory_(std::move(memory)) {}

    std::shared_ptr<const detail::Memory> memory_;
};

/// A name of the pipeline, and what takes its place. It refers to an array, and does not copy it.
class Argument {
public:
    template <typename Number>
    requires std::is_arithmetic_v<Number> Argument(std::string_view name, Number number) : name_(name) {
        using Whole = std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>;
        using Wide = std::conditional_t<std::is_floating_point_v<Number>, double, Whole>;
        value_.emplace<std::conditional_t<std::is_same_v<Number, bool>, bool, Wide>>(number);
    }
    Argument(std::string_view name, std::string_view text) : name_(name), value_(std::string(text)) {}
    /// A span, a vector or an array. With no shape, it is flat.
    template <detail::Elements Data>
    Argument(std::string_view name, const Data& data, std::vector<uint64_t> shape = {})
        : name_(name),
          value_(detail::Array{detail::element_of<std::ranges::range_value_t<Data>>(),
                               std::ranges::data(data), std::ranges::size(data)}),
          shape_(std::move(shape)) {}
    Argument(std::string_view name, OnDevice data) : name_(name), value_(std::move(data)) {}
    /// A `cl_mem` of `Options::context`, which the pipeline changes in place.
    Argument(std::string_view name, _cl_mem* memory, std::vector<uint64_t> shape = {})
        : name_(name), value_(memory), shape_(std::move(shape)) {}

private:
    friend struct detail::Access;

    std::string name_;
    std::variant<bool, int64_t, uint64_t, double, std::string, detail::Array, OnDevice, _cl_mem*> value_;
    std::vector<uint64_t> shape_;
};

/// The buffers and images as a run has left them. They stay on the device until the last copy of this is
/// gone.
class Result : public Report {
public:
    template <typename T>
    std::vector<T> get(std::string_view name) const {
        std::vector<T> elements(count(name, detail::element_of<T>()));
        read(name, elements);
        return elements;
    }
    /// Into a span or a vector with exactly as many elements.
    template <typename Data>
    requires detail::Elements<std::remove_cvref_t<Data>>
    void read(std::string_view name, Data&& out) const {
        read_into(name, detail::element_of<std::ranges::range_value_t<Data>>(), std::ranges::data(out),
                  std::ranges::size(out));
    }
    std::vector<uint64_t> shape(std::string_view name) const;
    OnDevice on_device(std::string_view name) const;

private:
    friend class Pipeline;
    struct State;
    Result(Report report, std::shared_ptr<const State> state)
        : Report(std::move(report)), state_(std::move(state)) {}

    size_t count(std::string_view name, const detail::Element& element) const;
    void read_into(std::string_view name, const detail::Element& element, void* out, size_t room) const;

    std::shared_ptr<const State> state_;
};

/// It keeps its device, its programs and its checks. Copies share those, and their calls take turns.
class Pipeline {
public:
    Result run(const std::vector<Argument>& arguments = {}) const;
    /// Checks it as `clpipe validate` does: against profiles, or with none, against the device. Gives the
    /// warnings.
    Report validate(const std::vector<std::string>& profiles = {},
                    const std::vector<Argument>& arguments = {}) const;

private:
    friend struct detail::Access;
    struct State;
    explicit Pipeline(std::shared_ptr<State> state) : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
};

struct Options {
    /// As for `--device`.
    std::string device = {};
    /// A `cl_context` to work in. `device` then picks among its devices.
    _cl_context* context = nullptr;
    /// Where `save` steps write.
    std::filesystem::path out = ".";
    /// Fills memory that has no `init` with a pattern before each run, so that a missing write shows.
    bool poison = false;
};

Pipeline load(const std::filesystem::path& file, const Options& options = {});
/// A pipeline as text. Its paths start at the working directory.
Pipeline loads(std::string_view text, const Options& options = {});

}  // namespace clpipe::v1

#pragma GCC visibility pop

// Inside clpipe, some of these names mean other things.
#ifndef CLPIPE_INSIDE
namespace clpipe {
using namespace v1;
}
#endif
