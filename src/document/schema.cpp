#include "document/schema.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/embedded.hpp"
#include "base/words.hpp"
#include "device/profile.hpp"
#include "document/keys.hpp"

namespace clpipe {
namespace {

constexpr const char* schema_draft = "http://json-schema.org/draft-07/schema#";

/// The forms that `KeySpec::form` names. YAML splits `{a: f(x, y)}` into a key with no value, and
/// `[f(x, y)]` into two items, so a mapping admits null for any key and a list has no greatest length.
constexpr std::string_view value_forms = R"({
  "version": {"enum": [1, "1"]},
  "boolean": {"enum": [true, false, "true", "false"]},
  "text": {"type": ["string", "number", "boolean"]},
  "reason": {"type": ["string", "number", "boolean", "null"]},
  "expression": {"type": ["string", "number", "boolean"]},
  "value": {"type": ["string", "number", "boolean", "array", "object"]},
  "pair": {"type": "array", "minItems": 2, "items": {"$ref": "#/definitions/value"}},
  "sizes": {"type": ["string", "number", "array"], "minItems": 1, "items": {"$ref": "#/definitions/expression"}},
  "words": {"type": ["string", "number", "array", "null"], "items": {"$ref": "#/definitions/text"}},
  "conditions": {"type": ["string", "number", "boolean", "array", "null"], "items": {"$ref": "#/definitions/expression"}},
  "params": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/text"}},
  "matrix": {"type": "object", "minProperties": 1, "additionalProperties":
    {"type": ["array", "string", "number", "boolean"], "minItems": 1, "items": {"$ref": "#/definitions/text"}}},
  "devices": {"type": ["object", "null"], "additionalProperties": {"type": ["string", "number"]}},
  "shares": {"type": ["string", "array", "object"], "minItems": 1, "minProperties": 1,
    "items": {"type": "string"}, "additionalProperties": {"$ref": "#/definitions/expression"}},
  "expressions": {"type": ["object", "null"]},
  "arguments": {"type": ["object", "array", "string", "number", "null"]},
  "field_types": {"type": "object", "minProperties": 1, "additionalProperties": {"type": "string"}},
  "field_data": {"type": "object", "additionalProperties": {"anyOf": [{"$ref": "#/definitions/data"}, {"type": "null"}]}},
  "defines": {"type": ["object", "null"], "additionalProperties":
    {"anyOf": [{"type": ["string", "number", "boolean", "array", "null"]}, {"$ref": "#/definitions/text_define"}]}}
})";

Json definition_ref(std::string_view name) {
    return {{"$ref", "#/definitions/" + std::string(name)}};
}

Json either_of(Json first, Json second) {
    return {{"anyOf", Json::array({std::move(first), std::move(second)})}};
}

Json named_items(Json item) {
    return {{"type", {"object", "null"}}, {"additionalProperties", std::move(item)}};
}

Json one_or_list(const Json& item) {
    return either_of({{"type", {"array", "null"}}, {"items", item}}, item);
}

Json key_schema(const KeySpec& key) {
    Json schema{{"description", key.description}};
    if (key.form.empty()) {
        schema["enum"] = split(key.choices, ' ');
    } else {
        // In draft 7, whatever stands beside a $ref is ignored.
        schema["allOf"] = Json::array({definition_ref(key.form)});
    }
    return schema;
}

Json mapping_schema(const KeySet& keys) {
    Json schema{{"title", keys.noun}, {"type", "object"}, {"properties", Json::object()}};
    for (const KeySpec& key : keys.keys) schema["properties"][std::string(key.name)] = key_schema(key);
    schema["additionalProperties"] = {{"type", "null"}};
    return schema;
}

/// Defines each kind as `prefix` and its leading key, and gives the choice among them.
Json add_kinds(const std::vector<KeySet>& kinds, const std::string& prefix, Json& definitions) {
    Json choices = Json::array();
    for (const KeySet& kind : kinds) {
        const std::string name = prefix + std::string(kind.name);
        definitions[name] = mapping_schema(kind);
        definitions[name]["required"] = Json::array({kind.name});
        choices.push_back(definition_ref(name));
    }
    return {{"anyOf", std::move(choices)}};
}

Json pipeline_definitions(const FormatKeys& keys) {
    Json all = Json::parse(value_forms);
    for (const KeySet* set : {&keys.long_struct, &keys.program, &keys.text_define, &keys.buffer, &keys.image,
                              &keys.sampler, &keys.test_case, &keys.tune}) {
        all[std::string(set->name)] = mapping_schema(*set);
    }
    all["structs"] = named_items(either_of(definition_ref("field_types"), definition_ref("long_struct")));
    all["programs"] = one_or_list(either_of({{"type", "string"}}, definition_ref("program")));
    for (const std::string name : {"buffer", "image", "sampler"})
        all[name + "s"] = named_items(definition_ref(name));
    all["cases"] = one_or_list(definition_ref("case"));
    all["steps"] = one_or_list(definition_ref("step"));
    Json step = add_kinds(keys.steps, "step_", all);
    Json data = add_kinds(keys.data, "data_", all);
    data["anyOf"].push_back({{"type", {"string", "number", "boolean", "array"}}});
    all["step"] = std::move(step);
    all["data"] = std::move(data);
    return all;
}

constexpr std::string_view profile_outline = R"({
  "title": "clpipe device profile",
  "description": "What is known about OpenCL devices. What a profile leaves out is listed as not checked.",
  "type": "object",
  "required": ["clpipe_profile", "devices"],
  "properties": {
    "clpipe_profile": {"description": "The version of this format.", "const": 1},
    "devices": {"description": "The devices; --device picks among them.", "type": "array", "minItems": 1, "items": {"$ref": "#/definitions/device"}}
  },
  "definitions": {
    "device": {"type": "object", "additionalProperties": false, "properties": {
      "name": {"description": "What messages call the device; by default the file's name.", "type": "string"},
      "source": {"description": "Where the figures come from.", "type": "string"},
      "properties": {"description": "The device's answers, which expressions read as device.NAME.", "type": "object", "additionalProperties": false},
      "absent_extensions": {"description": "When `extensions` is only part of the device's list, those known to be absent.", "type": "array", "items": {"type": "string"}},
      "image_formats": {"description": "The supported image formats, by kind of image.", "type": "object", "additionalProperties": false}
    }},
    "formats_by_access": {"type": "object", "additionalProperties": false, "properties": {
      "read_only": {"description": "Formats that kernels can read.", "allOf": [{"$ref": "#/definitions/formats"}]},
      "write_only": {"description": "Formats that kernels can write.", "allOf": [{"$ref": "#/definitions/formats"}]},
      "read_write": {"description": "Formats that one kernel can both read and write.", "allOf": [{"$ref": "#/definitions/formats"}]}
    }},
    "formats": {"type": "array", "items": {"description": "A channel order and a channel type, such as rgba float.", "type": "string"}}
  }
})";

Json property_schema(const PropertyQuery& query) {
    using Kind = PropertyQuery::Kind;
    std::string constant =
        query.name.starts_with("platform_") || query.name == "driver_version" ? "cl_" : "cl_device_";
    constant += query.name;
    std::ranges::transform(constant, constant.begin(), [](unsigned char c) { return std::toupper(c); });
    const Json count{{"type", "integer"}, {"minimum", 0}};
    Json schema{{"description", "The value of " + constant + "."}, {"type", "string"}};
    if (query.kind == Kind::flag) schema["type"] = "boolean";
    if (query.kind == Kind::sizes) schema.update({{"type", "array"}, {"items", count}});
    if (query.kind == Kind::uint32 || query.kind == Kind::uint64 || query.kind == Kind::size)
        schema.update(count);
    return schema;
}

}  // namespace

Json pipeline_schema() {
    Json schema{{"$schema", schema_draft},
                {"title", "clpipe pipeline"},
                {"description", "An OpenCL pipeline in clpipe's format 1."},
                {"type", "object"}};
    schema["properties"] = mapping_schema(format_keys().pipeline)["properties"];
    schema["patternProperties"]["^x-"] = {{"description", "Ignored: a home for YAML anchors."}};
    schema["additionalProperties"] = false;
    schema["definitions"] = pipeline_definitions(format_keys());
    return schema;
}

Json profile_schema() {
    Json schema{{"$schema", schema_draft}};
    schema.update(Json::parse(profile_outline));
    Json& device = schema["definitions"]["device"]["properties"];
    for (const PropertyQuery& query : property_queries())
        device["properties"]["properties"][std::string(query.name)] = property_schema(query);
    for (const std::string_view kind : split(format_keys().image.find("kind")->choices, ' ')) {
        device["image_formats"]["properties"][std::string(kind)] = {
            {"description", "The formats of " + std::string(kind) + " images."},
            {"allOf", Json::array({definition_ref("formats_by_access")})}};
    }
    return schema;
}

Json report_schema() {
    const auto files = embedded_files();
    return Json::parse(std::ranges::find_if(files, [](const EmbeddedFile& file) {
                           return file.path == "schemas/report.schema.json";
                       })->text);
}

}  // namespace clpipe
