#pragma once

#include <string>
#include <vector>

#include "data/compare.hpp"
#include "expr/parse.hpp"
#include "support/arrays.hpp"

namespace clpipe::test {

/// Named arrays for expressions to read.
class World final : public Scope, public Frame {
public:
    /// Gives no data, as in a dry run.
    bool is_dry = false;
    uint64_t elements_read = 0;

    Expr expr(const std::string& text, const std::vector<Name>& indices = {}) {
        return bind_expr(parse_expr(text, span_over(text)), *this, indices);
    }
    DataSpec values(const std::string& text) { return {{}, ValueData{expr(text)}}; }
    DataSpec repeat(const std::string& text) { return {{}, RepeatData{expr(text)}}; }
    /// Each letter of `indices` is one.
    DataSpec formula(const std::string& indices, const std::string& body) {
        std::vector<Name> names;
        for (const char letter : indices) names.push_back({std::string(1, letter)});
        return {{}, FormulaData{names, expr(body, names)}};
    }
    DataSpec random(const std::string& low, const std::string& high, const std::string& seed = "1") {
        return {{}, RandomData{RandomData::Distribution::uniform, expr(low), expr(high), expr(seed)}};
    }
    DataSpec normal(const std::string& mean, const std::string& deviation) {
        return {{}, RandomData{RandomData::Distribution::normal, expr(mean), expr(deviation), expr("1")}};
    }

    HostArray make(const DataSpec& spec, const std::string& type, const Shape& shape) {
        const DataTarget target{layout_of(type, shape), "b"};
        return produced(*open_data(spec, target, *this), target.layout);
    }
    HostArray make(const std::string& text, const std::string& type, const Shape& shape) {
        return make(values(text), type, shape);
    }

    /// The elements, or else the failure.
    template <typename Data>
    std::string show(const Data& data, const std::string& type, const Shape& shape) {
        std::string text;
        const std::string failure = failure_of([&] { text = text_of(make(data, type, shape)); });
        return failure == "no failure" ? text : failure;
    }

    void add(const std::string& name, const HostArray& array) {
        names_.push_back(name);
        shapes_.push_back({array.layout, {}});
        arrays_.push_back(array);
    }

    Expr find(const Name& name) override {
        const auto found = std::find(names_.begin(), names_.end(), name.text);
        if (found == names_.end()) return nullptr;
        ExprNode node;
        node.kind = ExprNode::Kind::resource;
        node.slot = static_cast<uint32_t>(found - names_.begin());
        node.name = name.text;
        return make_expr(node);
    }
    Type find_type(const Name& name) override { return layout_of(name.text, {}).type; }
    std::vector<std::string> names() override { return names_; }
    const ResourceShape* fixed_shape(uint32_t slot, const Span& /*span*/) override { return &shapes_[slot]; }
    Value device_property(const Name& /*name*/) override { return {}; }
    Value has_extension(const std::string& /*name*/) override { return {}; }

    const Value& variable(const ExprNode& node) override { return node.value; }
    const ResourceShape& shape(uint32_t slot) override { return shapes_[slot]; }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span& /*span*/) override {
        elements_read += region.count();
        return is_dry ? std::nullopt : std::optional(extract(arrays_[slot], region));
    }
    std::optional<HostArray> read_some(uint32_t slot, const Span& /*span*/) override {
        elements_read += arrays_[slot].layout.count();
        return is_dry ? std::nullopt : std::optional(arrays_[slot]);
    }

private:
    std::vector<std::string> names_;
    std::vector<ResourceShape> shapes_;
    std::vector<HostArray> arrays_;
};

}  // namespace clpipe::test
