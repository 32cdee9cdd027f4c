#include "report/json.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "report/plan.hpp"

namespace clpipe {
namespace {

Json folded_json(const Folded& value) {
    Json entry{{"value", value.first()}};
    if (value.varies()) entry["last"] = value.last();
    return entry;
}

Json sides_json(const Size3& size, unsigned dimensions, bool known) {
    return known ? Json(std::vector(size.begin(), size.begin() + dimensions)) : Json();
}

Json specialization_json(const PlanSpecialization& specialization) {
    const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    Json assumptions = Json::array();
    for (const PlanAssumption& each : specialization.assumptions) {
        assumptions.push_back({{"kind", each.kind},
                               {"parameter", text_or_null(each.parameter)},
                               {"value", text_or_null(each.value)},
                               {"why_not", text_or_null(each.obstacle)}});
    }
    return {{"variant", specialization.variant != 0 ? Json(specialization.variant) : Json()},
            {"why_not", text_or_null(specialization.obstacle)},
            {"assumptions", assumptions}};
}

void add_launch_fields(Json& entry, const PlanNode& node, const Pipeline& pipeline) {
    const Launch& launch = *node.first_launch;
    const NDRange& range = launch.range;
    const KernelInfo& kernel = *pipeline.kernels[launch.kernel].info;
    entry["kernel"] = kernel.name;
    if (!launch.on_host) {
        entry["global"] = sides_json(range.global, range.dimensions, launch.global_known);
        entry["local"] =
            range.local ? sides_json(*range.local, range.dimensions, launch.local_known) : Json();
        entry["offset"] = sides_json(range.offset, range.dimensions, launch.global_known);
    }
    Json& arguments = entry["arguments"] = Json::array();
    for (size_t i = 0; i < node.arguments.size(); ++i) {
        arguments.push_back({{"name", node.arguments[i].name}, {"type", kernel.parameters[i].spelling}});
        arguments.back().update(folded_json(node.arguments[i].value));
    }
    entry["local_memory_bytes"] = node.local_bytes;
    entry["constant_memory_bytes"] = node.constant_bytes;
    if (node.specialization) entry["specialization"] = specialization_json(*node.specialization);
}

Json edge_json(const PlanEdge& edge, const Pipeline& pipeline) {
    constexpr std::array reasons{"read-after-write", "write-after-read", "write-after-write", "after",
                                 "named-queue",      "same-buffer",      "program-variables", "output"};
    Json resources = Json::array();
    for (const ResourceId resource : edge.resources)
        resources.push_back(pipeline.resources[resource].name.text);
    return {{"from", edge.from},
            {"reason", reasons[static_cast<size_t>(edge.reason)]},
            {"resources", resources},
            {"earlier_pass", edge.from_earlier_pass},
            {"text", edge.text}};
}

Json nodes_json(const std::vector<PlanNode>& nodes, const Pipeline& pipeline) {
    Json list = Json::array();
    for (const PlanNode& node : nodes) {
        Json entry{{"kind", node.kind},
                   {"title", node.title},
                   {"id", node.step->has_id ? Json(node.step->label) : Json()},
                   {"place", place_json(node.step->span)},
                   {"count", node.certain ? Json(node.count) : Json()},
                   {"details", Json::object()}};
        for (const PlanDetail& detail : node.details)
            entry["details"][detail.name] = folded_json(detail.value);
        if (node.first_launch) add_launch_fields(entry, node, pipeline);
        if (const std::optional<PlanTransfer>& transfer = node.transfer) {
            entry.update({{"from", transfer->from ? Json(pipeline.devices[*transfer->from].name) : Json()},
                          {"to", pipeline.devices[transfer->to].name},
                          {"bytes", transfer->bytes}});
        }
        if (node.number != 0) {
            entry.update({{"number", node.number},
                          {"queues", node.queues},
                          {"waits", node.waits},
                          {"edges", Json::array()}});
            for (const PlanEdge& edge : node.edges) entry["edges"].push_back(edge_json(edge, pipeline));
        }
        if (node.step->body() != nullptr && node.number == 0)
            entry["steps"] = nodes_json(node.body, pipeline);
        list.push_back(std::move(entry));
    }
    return list;
}

Json resource_json(const Resource& resource, const Pipeline& pipeline) {
    Json entry{{"name", resource.name.text},         {"kind", resource.image ? "image" : "buffer"},
               {"type", resource.layout.type->name}, {"shape", resource.layout.shape},
               {"access", name_of(resource.access)}, {"bytes", resource.layout.bytes()}};
    if (resource.image) entry["format"] = to_string(resource.image->format);
    if (resource.over) entry["over"] = pipeline.resources[*resource.over].name.text;
    return entry;
}

Json plan_memory_json(const Plan& plan) {
    Json memory{{"resources", Json::array()}, {"bytes", plan.memory_bytes()}};
    for (const Resource& resource : plan.pipeline.resources)
        memory["resources"].push_back(resource_json(resource, plan.pipeline));
    for (const char* property :
         {"global_mem_size", "max_mem_alloc_size", "local_mem_size", "max_constant_buffer_size"}) {
        memory["limits"][property] = plan.device.number(property);
    }
    for (size_t i = 0; i < plan.held.size(); ++i) {
        Json& held = memory["held"][plan.pipeline.devices[i].name] = Json::object();
        for (const auto& [id, bytes] : plan.held[i])
            held[plan.pipeline.resources[id].name.text] = {{"first_byte", bytes.begin},
                                                           {"bytes", bytes.size()}};
    }
    return memory;
}

Json struct_json(const TypeInfo& record) {
    Json fields = Json::array();
    for (const Field& field : record.fields) {
        fields.push_back({{"name", field.name},
                          {"type", field.type->name},
                          {"offset", field.offset},
                          {"bytes", field.type->size}});
    }
    return {
        {"name", record.name}, {"bytes", record.size}, {"alignment", record.alignment}, {"fields", fields}};
}

}  // namespace

Json plan_json(const Plan& plan) {
    Json structs = Json::array();
    for (const Type& record : plan.structs()) structs.push_back(struct_json(*record));
    return {{"steps", nodes_json(plan.nodes, plan.pipeline)},
            {"memory", plan_memory_json(plan)},
            {"structs", structs}};
}

}  // namespace clpipe
