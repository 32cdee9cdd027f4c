// The C++ library. In this file, a name of clpipe's own that the library has too is spelled with `clpipe::`.

#include <fmt/core.h>

#include <clpipe/clpipe.hpp>

#include "base/overloaded.hpp"
#include "formats/npy/npy_header.hpp"
#include "library/runner.hpp"

namespace clpipe::v1 {
namespace {

std::optional<Location> location_of(const Span& span) {
    if (!span) return std::nullopt;
    return Location{span.file->name(), span.line(), span.column(), span.length};
}

Report report_of(const Reply& reply) {
    Report report{.not_checked = reply.diagnostics.unchecked(), .output = reply.output};
    for (const clpipe::Diagnostic& each : reply.diagnostics.all()) {
        Diagnostic& added = report.diagnostics.emplace_back(
            Diagnostic{each.severity == Severity::error ? "error" : "warning", std::string(each.code.name()),
                       each.message, location_of(each.span)});
        for (const clpipe::Remark& remark : each.remarks)
            added.remarks.push_back({remark.kind == clpipe::Remark::Kind::help ? "help" : "note",
                                     remark.message, location_of(remark.span)});
    }
    return report;
}

void raise_any(const Reply& reply) {
    switch (reply.status) {
        case ExitStatus::ok: return;
        case ExitStatus::wrong_result: throw WrongResult(reply.text(), report_of(reply));
        case ExitStatus::invalid: throw Invalid(reply.text(), report_of(reply));
        case ExitStatus::broken: throw Broken(reply.text(), report_of(reply));
        case ExitStatus::no_device: throw NoDevice(reply.text(), report_of(reply));
        case ExitStatus::skipped: throw Skipped(reply.text(), report_of(reply));
    }
}

/// Turns a `Failure` of `work` into the library's own.
void raising(const std::function<void()>& work) {
    Reply reply;
    reply.diagnostics.contain(work);
    reply.status = reply.diagnostics.status();
    raise_any(reply);
}

Type type_of(const detail::Element& element) {
    if (const Type lane = npy_number_type(element.kind + std::to_string(element.scalar_size)))
        return numeric_type(lane->scalar, element.size / element.scalar_size);
    return std::make_shared<TypeInfo>(TypeInfo{TypeInfo::Kind::record, "a struct", element.size});
}

GivenArray array_of(const detail::Array& array, const Shape& shape, const std::string& name) {
    if (!shape.empty() && element_count(shape) != array.count) {
        fail(error("binding-mismatch", {},
                   fmt::format("the span for '{}' has {} elements, but the shape {} has {}", name,
                               array.count, to_string(shape), element_count(shape)))
                 .help("a shape counts the elements of the span, and lists the rows first"));
    }
    return {{type_of(array.element), shape.empty() ? Shape{array.count} : shape},
            static_cast<const std::byte*>(array.data),
            true,
            shape.empty()};
}

}  // namespace

struct detail::Memory : GivenMemory {};

struct Pipeline::State : Runner {
    using Runner::Runner;
};

struct Result::State {
    std::shared_ptr<Runner> runner;
    Reply reply;

    const NamedMemory& find(std::string_view name) const {
        const NamedMemory* found = reply.find(name);
        if (found != nullptr) return *found;
        fail(error("unknown-name", {}, fmt::format("there is no buffer or image called '{}'", name))
                 .suggest(name, reply.names()));
    }
};

struct detail::Access {
    static std::vector<Given> given(std::span<const Argument> arguments) {
        std::vector<Given> all;
        raising([&] {
            for (const Argument& each : arguments) {
                using What = decltype(Given::what);
                const Overloaded convert{
                    [](bool truth) -> What { return Value::boolean(truth); },
                    [](const OneOf<int64_t, uint64_t> auto& number) -> What {
                        return Value::integer(number);
                    },
                    [](double number) -> What { return Value::real(number); },
                    [](const std::string& text) -> What {
                        return Value{Text{text, true}, {}};
                    },
                    [&](const Array& array) -> What { return array_of(array, each.shape_, each.name_); },
                    [](const OnDevice& data) -> What {
                        return static_cast<const GivenMemory&>(*data.memory_);
                    },
                    [&](_cl_mem* handle) -> What {
                        return GivenMemory{adopt_memory(handle, {}), each.shape_};
                    },
                };
                all.push_back({each.name_, std::visit(convert, each.value_)});
            }
        });
        return all;
    }

    static Pipeline load(const Path& file, const std::optional<std::string>& text, const Options& options) {
        Reply reply;
        Pipeline pipeline(std::make_shared<Pipeline::State>(
            file, text, RunnerOptions{options.device, options.context, options.out, options.poison}, reply));
        raise_any(reply);
        return pipeline;
    }
};

Pipeline load(const std::filesystem::path& file, const Options& options) {
    return detail::Access::load(file, std::nullopt, options);
}

Pipeline loads(std::string_view text, const Options& options) {
    return detail::Access::load(text_file_name, std::string(text), options);
}

Result Pipeline::run(const std::vector<Argument>& arguments) const {
    auto state =
        std::make_shared<Result::State>(Result::State{state_, state_->run(detail::Access::given(arguments))});
    raise_any(state->reply);
    return {report_of(state->reply), state};
}

Report Pipeline::validate(const std::vector<std::string>& profiles,
                          const std::vector<Argument>& arguments) const {
    const Reply reply = state_->validate(profiles, detail::Access::given(arguments));
    raise_any(reply);
    return report_of(reply);
}

std::vector<uint64_t> Result::shape(std::string_view name) const {
    Shape shape;
    raising([&] { shape = state_->find(name).resource->layout.shape; });
    return shape;
}

OnDevice Result::on_device(std::string_view name) const {
    std::shared_ptr<const detail::Memory> memory;
    raising(
        [&] { memory = std::make_shared<detail::Memory>(detail::Memory{state_->find(name).as_argument()}); });
    return OnDevice(memory);
}

size_t Result::count(std::string_view name, const detail::Element& element) const {
    size_t count = 0;
    raising([&] {
        const NamedMemory& from = state_->find(name);
        const Resource& resource = *from.resource;
        // An image is read as its channels, or as whole pixels.
        const bool as_pixels = resource.image && element.size > resource.layout.type->size;
        const Type wanted =
            as_pixels ? numeric_type(resource.layout.type->scalar, resource.image->format.values_per_pixel())
                      : resource.layout.type;
        require_same_layout(type_of(element), wanted, *from.name);
        count = resource.layout.bytes() / element.size;
    });
    return count;
}

void Result::read_into(std::string_view name, const detail::Element& element, void* out, size_t room) const {
    const size_t needed = count(name, element);
    raising([&] {
        if (room == needed) return;
        fail(error("binding-mismatch", {},
                   fmt::format("'{}' has {} elements, but the span has {}", name, needed, room))
                 .help("`shape` gives its size"));
    });
    raise_any(state_->runner->read(state_->reply, state_->find(name), static_cast<std::byte*>(out)));
}

}  // namespace clpipe::v1
