#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "expr/evaluate.hpp"
#include "expr/parse.hpp"
#include "types/convert.hpp"

namespace clpipe::test {

/// A few names of every kind to evaluate expressions against. Scalar k of each array holds k.
class ExprWorld final : public Scope, public Frame {
public:
    ExprWorld() {
        const Type real = builtin_type("float");
        particle_ = struct_type({"Particle", {}}, {{"pos", builtin_type("float3")},
                                                   {"width", builtin_type("int")},
                                                   {"history", array_type(real, 4)}});
        add_resource("b", {{builtin_type("int"), {10}}, {}});
        add_resource("grid", {{real, {3, 4}}, {}});
        add_resource("p", {{particle_, {2}}, {}});
        const ImageInfo image{
            ImageKind::image2d, {find_channel_order("rgba"), find_channel_type("unsigned_int8")}, {3, 2, 1}};
        add_resource("img", {image.layout(), image});
        add_name("t", ExprNode::Kind::variable, 0);
        meanings["n"] = constant_expr(Value::integer(8), {});
        meanings["real"] = constant_expr(Value::text("double"), {});
        meanings["unknown"] = constant_expr({}, {});
    }

    Expr bound(const std::string& text) { return bind_expr(parse_expr(text, span_of(text)), *this); }
    Value value(const std::string& text) { return evaluate(bound(text), *this); }
    Value rendered(const std::string& text) {
        return render(bind_template(parse_template(text, span_of(text)), *this), *this);
    }

    Expr find(const Name& name) override {
        return meanings.contains(name.text) ? meanings[name.text] : nullptr;
    }
    Type find_type(const Name& name) override {
        return name.text == "Particle" ? particle_ : builtin_type(name.text);
    }
    std::vector<std::string> names() override { return {"b", "grid", "p", "img", "t", "n"}; }
    const ResourceShape* fixed_shape(uint32_t slot, const Span&) override { return &shapes_[slot]; }
    Value device_property(const Name& name) override {
        return name.text == "local_mem_size" ? Value::integer(1024) : Value{};
    }
    Value has_extension(const std::string& name) override { return Value::boolean(name == "cl_khr_fp64"); }

    const Value& variable(const ExprNode&) override { return t; }
    const ResourceShape& shape(uint32_t slot) override { return shapes_[slot]; }
    std::optional<HostArray> read(uint32_t slot, const Region& region, const Span&) override {
        elements_read += region.count();
        return dry ? std::nullopt : std::optional(extract(arrays[slot], region));
    }
    std::optional<HostArray> read_some(uint32_t slot, const Span&) override {
        return dry ? std::nullopt : std::optional(arrays[slot]);
    }

    std::map<std::string, Expr> meanings;
    std::vector<HostArray> arrays;
    Value t = Value::integer(3);
    bool dry = false;
    uint64_t elements_read = 0;

private:
    static Span span_of(const std::string& text) {
        return {std::make_shared<SourceFile>("test.yaml", text), 0, static_cast<uint32_t>(text.size())};
    }

    void add_name(const std::string& name, ExprNode::Kind kind, uint32_t slot) {
        ExprNode node;
        node.kind = kind;
        node.name = name;
        node.slot = slot;
        meanings[name] = make_expr(node);
    }

    void add_resource(const std::string& name, const ResourceShape& shape) {
        add_name(name, ExprNode::Kind::resource, shapes_.size());
        shapes_.push_back(shape);
        const HostArray& array = arrays.emplace_back(HostArray::allocate(shape.layout));
        Int next = 0;
        for (uint64_t i = 0; i < shape.layout.count(); ++i) {
            for (const Member& leaf : leaves_of(shape.layout.type))
                store(Value::integer(next++), *leaf.type, array.element(i) + leaf.offset, {});
        }
    }

    Type particle_;
    std::vector<ResourceShape> shapes_;
};

}  // namespace clpipe::test
