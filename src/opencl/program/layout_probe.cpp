#include "opencl/program/layout_probe.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

namespace clpipe {
namespace {

/// The size of a parameter's struct, or the offset of one of its fields.
struct LayoutQuestion {
    const Parameter* parameter = nullptr;
    /// Such as ".pos" or ".items[0].id"; empty for the size.
    std::string path;
    uint64_t expected = 0;
};

void ask_about_fields(const Parameter& parameter, const Member& whole,
                      std::vector<LayoutQuestion>& questions) {
    if (whole.type->kind == TypeInfo::Kind::array) {
        ask_about_fields(parameter, {whole.type->element, whole.offset, whole.path + "[0]"}, questions);
    }
    for (const Field& field : whole.type->fields) {
        const bool is_named = !field.name.empty();
        const Member member{field.type, whole.offset + field.offset,
                            whole.path + (is_named ? "." : "") + field.name};
        if (is_named) questions.push_back({&parameter, member.path, member.offset});
        ask_about_fields(parameter, member, questions);
    }
}

std::vector<LayoutQuestion> layout_questions(const Pipeline& pipeline, uint32_t program) {
    std::vector<LayoutQuestion> questions;
    std::set<std::string> asked;
    for (const Kernel& kernel : pipeline.kernels) {
        if (kernel.program != program) continue;
        for (const Parameter& parameter : kernel.info->parameters) {
            const Type& type = parameter.type;
            if (!type || type->kind != TypeInfo::Kind::record || !asked.insert(type->name).second) continue;
            ask_about_fields(parameter, {type}, questions);
            questions.push_back({&parameter, "", type->size});
        }
    }
    return questions;
}

/// Types are named as the parameters spell them, which works for tags and typedefs alike.
std::string probe_kernel(const std::vector<LayoutQuestion>& questions) {
    std::string text = "\n__kernel void clpipe_probe(__global uint* clpipe_answers) {\n";
    for (size_t i = 0; i < questions.size(); ++i) {
        const LayoutQuestion& question = questions[i];
        const std::string answer =
            question.path.empty() ? "sizeof(*clpipe_at)"
                                  : fmt::format("(size_t)&(*clpipe_at){} - (size_t)clpipe_at", question.path);
        text += fmt::format("{{ {}{} clpipe_at = 0; clpipe_answers[{}] = (uint)({}); }}\n",
                            question.parameter->spelling,
                            question.parameter->kind == Parameter::Kind::pointer ? "" : "*", i, answer);
    }
    return text + "}\n";
}

std::string run_probe(const Device::Handles& device, const cl::Program& program, size_t bytes) {
    const cl::Buffer buffer(device.context(), CL_MEM_WRITE_ONLY, bytes);
    cl::Kernel kernel(program, "clpipe_probe");
    kernel.setArg(0, buffer);
    const cl::CommandQueue queue(device.context(), device.device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
    std::string answers(bytes, '\0');
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, answers.data());
    return answers;
}

/// A `cl_uint` for each question; empty when the probe does not build.
const std::string& probe_answers(Device::Handles& device, const Compiler& compiler,
                                 const ProgramSource& source, const std::vector<LayoutQuestion>& questions) {
    const std::string text = source.text + probe_kernel(questions);
    const std::string key = compiler.key_of(text, source.options);
    const auto known = device.layouts.find(key);
    if (known != device.layouts.end() && source.cacheable) return known->second;
    if (auto cached = compiler.cache_for(source).find(key)) return device.layouts[key] = std::move(*cached);
    const cl::Program program = compiler.compile(text, source.options).program;
    const std::string answers =
        program() == nullptr ? "" : run_probe(device, program, questions.size() * sizeof(cl_uint));
    compiler.cache_for(source).store(key, answers);
    return device.layouts[key] = answers;
}

Diagnostic layout_difference(const LayoutQuestion& question, uint64_t found, const std::string& device) {
    const TypeInfo& type = *question.parameter->type;
    const std::string message =
        question.path.empty() ? fmt::format("'{}' is {} bytes on {}, but {} by the rules of OpenCL C",
                                            type.name, found, device, question.expected)
                              : fmt::format("'{}{}' is at byte {} on {}, but at {} by the rules of OpenCL C",
                                            type.name, question.path, found, device, question.expected);
    return error("device-struct-layout", type.span ? type.span : question.parameter->span, message)
        .note("the host shares it through this parameter", question.parameter->span)
        .help("keep vendors' macros out of the definition, and write any padding as fields");
}

}  // namespace

void confirm_layouts(Device::Handles& device, const Compiler& compiler, const Pipeline& pipeline,
                     uint32_t program, Diagnostics& diagnostics) {
    const std::vector<LayoutQuestion> questions = layout_questions(pipeline, program);
    const AllowList& allow = pipeline.programs[program].allow;
    if (questions.empty() || allow.covers("device-struct-layout")) return;
    const std::string& answers =
        probe_answers(device, compiler, pipeline.programs[program].source, questions);
    if (answers.empty()) {
        diagnostics.not_checked(
            fmt::format("the struct layouts of {} on the device: the probe kernel does not build",
                        pipeline.programs[program].label));
        return;
    }
    const Parameter* reported = nullptr;
    for (size_t i = 0; i < questions.size(); ++i) {
        cl_uint found = 0;
        std::memcpy(&found, &answers[i * sizeof found], sizeof found);
        if (found == questions[i].expected || questions[i].parameter == reported) continue;
        diagnostics.report(layout_difference(questions[i], found, device.profile.name), allow);
        reported = questions[i].parameter;
    }
}

}  // namespace clpipe
