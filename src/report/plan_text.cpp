#include <fmt/format.h>

#include "base/text.hpp"
#include "base/words.hpp"
#include "report/plan.hpp"

namespace clpipe {
namespace {

/// "1024 of 49152 bytes", or without the limit when the profile lacks it.
std::string against_limit(uint64_t bytes, const DeviceProfile& device, std::string_view property) {
    const auto limit = device.number(property);
    return limit ? fmt::format("{} of {} bytes", bytes, *limit) : counted(bytes, "byte");
}

std::string node_heading(const PlanNode& node) {
    std::vector<std::string> facts;
    if (node.step->span) facts.push_back(fmt::format("line {}", node.step->span.line()));
    if (!node.queues.empty()) facts.push_back(fmt::format("queue {}", fmt::join(node.queues, " | ")));
    if (const std::string frequency = frequency_text(node); !frequency.empty()) facts.push_back(frequency);
    const std::string number = node.number != 0 ? fmt::format("#{} ", node.number) : "";
    return fmt::format("{}{}  ({})", number, node.title, fmt::join(facts, ", "));
}

std::string edge_line(const PlanEdge& edge, const Pipeline& pipeline) {
    std::string line = fmt::format("follows #{}{}: {}", edge.from,
                                   edge.from_earlier_pass ? " of an earlier pass" : "", edge.text);
    if (edge.resources.size() < 2) return line;
    std::vector<std::string> names;
    for (const ResourceId resource : edge.resources) names.push_back(pipeline.resources[resource].name.text);
    return fmt::format("{} (over all passes: {})", line, fmt::join(names, " | "));
}

/// "restrict a", "n = 512" or "local = [32, 8]"; with an obstacle, "constant n" or "local size".
std::string assumption_text(const PlanAssumption& assumption) {
    const std::string kind(assumption.kind);
    const bool is_size = assumption.parameter.empty();
    if (!assumption.value.empty()) return (is_size ? kind : assumption.parameter) + " = " + assumption.value;
    return is_size ? "fixed " + kind + " size" : kind + " " + assumption.parameter;
}

void add_specialization_lines(const PlanSpecialization& specialization, std::vector<std::string>& lines) {
    std::vector<std::string> made;
    std::vector<std::string> left;
    for (const PlanAssumption& each : specialization.assumptions) {
        if (each.obstacle.empty()) made.push_back(assumption_text(each));
        if (!each.obstacle.empty())
            left.push_back(fmt::format("  no {}: {}", assumption_text(each), each.obstacle));
    }
    lines.push_back(specialization.variant == 0
                        ? "not specialised: " + specialization.obstacle
                        : fmt::format("variant {}: {}", specialization.variant, fmt::join(made, ", ")));
    lines.insert(lines.end(), left.begin(), left.end());
}

std::vector<std::string> node_lines(const PlanNode& node, const Plan& plan) {
    std::vector<std::string> lines;
    for (const PlanDetail& detail : node.details) lines.push_back(detail.name + ": " + detail.value.text());
    for (const PlanDetail& argument : node.arguments)
        lines.push_back(argument.name + " = " + argument.value.text());
    if (node.specialization) add_specialization_lines(*node.specialization, lines);
    const std::vector<NamedDevice>& several = plan.pipeline.devices;
    const DeviceProfile& device = several.empty() ? plan.device : several[node.step->device()].profile;
    if (node.local_bytes != 0)
        lines.push_back("local memory: " + against_limit(node.local_bytes, device, "local_mem_size"));
    if (node.constant_bytes != 0)
        lines.push_back("constant memory: " +
                        against_limit(node.constant_bytes, device, "max_constant_buffer_size"));
    for (const PlanEdge& edge : node.edges) lines.push_back(edge_line(edge, plan.pipeline));
    if (!node.waits.empty()) lines.push_back(fmt::format("wait list: #{}", fmt::join(node.waits, ", #")));
    return lines;
}

void write_nodes(const std::vector<PlanNode>& nodes, const Plan& plan, const std::string& indent,
                 std::string& out) {
    for (const PlanNode& node : nodes) {
        out += indent + node_heading(node) + '\n';
        for (const std::string& line : node_lines(node, plan)) out += fmt::format("{}    {}\n", indent, line);
        write_nodes(node.body, plan, indent + "  | ", out);
    }
}

std::string memory_section(const std::string& heading, const std::map<ResourceId, Range>& held,
                           const DeviceProfile& device, const Pipeline& pipeline) {
    if (held.empty()) return "";
    Rows rows;
    uint64_t total = 0;
    for (const auto& [id, bytes] : held) {
        const Resource& resource = pipeline.resources[id];
        const auto& image = resource.image;
        if (!resource.over) total = saturating_add(total, bytes.size());
        rows.push_back(
            {"  " + held_text(resource, bytes),
             image ? fmt::format("{} image {}, {}", name_of(image->kind),
                                 to_string(image->size, dimensions_of(image->kind)), to_string(image->format))
                   : to_string(resource.layout),
             std::string(name_of(resource.access)),
             resource.over ? "over " + pipeline.resources[*resource.over].name.text
                           : against_limit(bytes.size(), device, "max_mem_alloc_size")});
    }
    rows.push_back({"  in all", "", "", against_limit(total, device, "global_mem_size")});
    return "\n" + heading + "\n" + table(rows);
}

std::string memory_sections(const Plan& plan) {
    const Pipeline& pipeline = plan.pipeline;
    std::string text;
    for (size_t i = 0; i < plan.held.size(); ++i)
        text += memory_section("Memory on " + pipeline.devices[i].name, plan.held[i],
                               pipeline.devices[i].profile, pipeline);
    if (!pipeline.devices.empty()) return text;
    std::map<ResourceId, Range> all;
    for (ResourceId id; id < pipeline.resources.size(); ++id)
        all[id] = {0, pipeline.resources[id].layout.bytes()};
    return memory_section("Memory", all, plan.device, pipeline);
}

std::string struct_section(const TypeInfo& record) {
    Rows rows{{"  offset", "bytes", "field"}};
    for (const Field& field : fields_with_padding(record)) {
        rows.push_back({fmt::format("  {:6}", field.offset), fmt::format("{:5}", field.type->size),
                        field.name.empty() ? "(padding)" : field.name + ": " + field.type->name});
    }
    return fmt::format("\n{} {}: {}, aligned to {}\n{}", record.is_union ? "Union" : "Struct", record.name,
                       counted(record.size, "byte"), record.alignment, table(rows));
}

}  // namespace

std::string plan_text(const Plan& plan) {
    std::string out =
        fmt::format("{} on {}\n", plan.pipeline.path.string(), devices_text(plan.pipeline, plan.device));
    std::vector<std::string> params;
    for (const Param& param : plan.pipeline.params)
        params.push_back(param.name.text + "=" + to_string(param.value));
    if (!params.empty()) out += fmt::format("with {}\n", fmt::join(params, ", "));
    out += "\nSteps\n";
    write_nodes(plan.nodes, plan, "  ", out);
    out += memory_sections(plan);
    for (const Type& record : plan.structs()) out += struct_section(*record);
    return out;
}

}  // namespace clpipe
