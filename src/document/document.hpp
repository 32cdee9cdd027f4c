#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "document/step_decl.hpp"
#include "types/image.hpp"

// This folder reads a pipeline file into a `Document`, and is the only user of yaml-cpp. yaml_tree.hpp gives
// a tree in which every node has its place in the text. The readers in reader.hpp check its keys against
// the tables of keys.hpp and parse its expressions; the JSON Schema is made from the same tables. A mistake
// is reported and reading goes on, so that one pass finds all independent errors.

namespace clpipe {

// A declaration with an error is kept and marked `broken` (or has a null expression), so that
// its uses cause no further errors.

struct Param {
    Name name;
    Value value;
};

struct Condition {
    Expr test;
    /// As written.
    std::string text;
};

/// `float`, `Particle` or `float[4][n]`
struct TypeRef {
    Template name;
    std::vector<Expr> extents;
    Span span;
};

struct FieldDecl {
    Name name;
    TypeRef type;
};

struct StructDecl {
    Name name;
    std::vector<FieldDecl> fields;
    bool packed = false;
    Expr align;
    bool broken = false;
};

struct InlineCode {
    std::string text;
    /// Starts at the first character of the code's first line, after the block's indentation.
    Span span;
    /// Its lines are the lines of the YAML file, each indented like the first.
    bool keeps_lines = false;
};

struct DefineDecl {
    Name name;
    std::variant<Expr, Template> value;
    /// Null for one that is always defined.
    Expr condition;
};

struct ProgramDecl {
    Span span;
    std::optional<Name> name;
    /// The files come first, then the code.
    std::vector<Template> sources;
    std::optional<InlineCode> code;
    std::vector<DefineDecl> defines;
    std::vector<Template> includes;
    std::optional<Template> standard;
    std::optional<Template> options;
    /// An entry of `host`, and not of `kernels`.
    bool is_host = false;
    bool broken = false;
};

/// A buffer or an image.
struct ResourceDecl {
    Name name;
    bool is_image = false;
    std::optional<Name> like;
    /// A buffer's element type, or an image's channel type.
    std::optional<TypeRef> type;
    /// A buffer's `shape`, or an image's `size`.
    Sizes shape;
    std::optional<Template> order;
    std::optional<ImageKind> kind;
    std::optional<Name> over;
    std::optional<DataSpec> init;
    Access access = Access::read_write;
    Span access_span;
    bool broken = false;
};

struct SamplerDecl {
    Name name;
    SamplerInfo info;
    bool broken = false;
};

struct DeviceDecl {
    Name name;
    /// As for `--device`.
    Name choice;
};

constexpr size_t most_devices = 64;

/// One case; a matrix has been expanded.
struct Case {
    Name name;
    std::vector<Param> params;
    std::optional<std::string> expected_failure;
};

/// A param with the values to try for it.
struct ParamAxis {
    Name name;
    std::vector<Value> values;
};

/// The one axis of a `space` that need not be a param. It turns specialisation off and on.
constexpr std::string_view specialize_axis = "specialize";

struct TuneDecl {
    Span span;
    std::vector<ParamAxis> space;
    /// Step ids. With none, every launch is timed.
    std::vector<Name> timed;
    std::vector<NamedExpr> metrics;
};

enum class Order { inferred, explicit_events };

/// A pipeline file as written: keys checked and expressions parsed, but no name resolved.
struct Document {
    Path path;
    SourcePtr source;
    std::optional<Template> name;
    std::string description;
    std::vector<Param> params;
    std::vector<NamedExpr> lets;
    std::vector<Condition> requirements;
    std::vector<Condition> constraints;
    std::vector<DeviceDecl> devices;
    std::vector<StructDecl> structs;
    std::vector<ProgramDecl> programs;
    std::vector<ResourceDecl> resources;
    std::vector<SamplerDecl> samplers;
    std::vector<StepDecl> steps;
    std::vector<Case> cases;
    std::optional<TuneDecl> tune;
    Order order = Order::inferred;
    std::vector<Name> allow;
    Expr timeout;
    std::optional<bool> specialize;
};

/// Null when none has that name.
const Param* find_param(const std::vector<Param>& params, std::string_view name);

/// Reports every independent error. Gives nothing when the text cannot be read as a pipeline at all.
std::optional<Document> parse_document(const Path& path, std::string text, Diagnostics& diagnostics);
std::optional<Document> load_document(const Path& path, Diagnostics& diagnostics);

}  // namespace clpipe
