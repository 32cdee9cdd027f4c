#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "data/source.hpp"
#include "formats/data_file.hpp"
#include "pipeline/resolve/resolver.hpp"

namespace clpipe {
namespace {

/// The file of `init`, if the resource can take what its declaration leaves out from there.
std::optional<DataFile> describing_file(const ResourceDecl& declaration, Resolver& resolver) {
    const auto* file = declaration.init ? std::get_if<FileData>(&declaration.init->form) : nullptr;
    if (file == nullptr) return std::nullopt;
    const bool takes_the_rest = file->offset && declaration.shape.items.empty();
    if (takes_the_rest && (file->format != FileFormat::numbers || declaration.is_image)) return std::nullopt;
    DataFile described{input_path(resolver.constant_text(file->path), resolver.document.path.parent_path()),
                       file->format, file->path.span};
    // With an `offset`, a PGM or PPM file is raw bytes, as it is for a `save`.
    if (file->offset) described.format = format_for_saving(described);
    if (file->skip) described.skip = place_in_file(resolver.constant(file->skip), file->skip->span);
    if (takes_the_rest)
        described.numbers_before = place_in_file(resolver.constant(file->offset), file->offset->span);
    return described;
}

Expr listed_init(const ResourceDecl& declaration) {
    const auto* data = declaration.init ? std::get_if<ValueData>(&declaration.init->form) : nullptr;
    return data != nullptr ? data->value : nullptr;
}

/// What a declaration takes the keys that it lacks from: the resource named by `like`, or else the data that
/// is bound to it, or else the resource that `init` copies.
const ResourceShape* model_of(const ResourceDecl& declaration, Resolver& resolver) {
    if (declaration.like)
        return &resolver.resource(resolver.resource_slot(*declaration.like), declaration.like->span);
    if (const ResourceShape* bound = resolver.given.shape_of(declaration)) return bound;
    const Expr init = listed_init(declaration);
    if (!init || init->kind != ExprNode::Kind::name || (declaration.type && !declaration.shape.items.empty()))
        return nullptr;
    const auto slot = resolver.index_of(init->name, Resolver::Symbol::Kind::resource);
    return slot ? &resolver.resource(*slot, init->span) : nullptr;
}

Shape shape_of_list(Expr list, const TypeInfo& element) {
    Shape shape;
    for (; list && list->kind == ExprNode::Kind::list && !list->operands.empty();
         list = list->operands.front()) {
        shape.push_back(list->operands.size());
    }
    // Unless the elements are mappings, the innermost lists are the lanes or fields of one.
    if (!shape.empty() && element.kind != TypeInfo::Kind::scalar && list->kind != ExprNode::Kind::mapping)
        shape.pop_back();
    return shape;
}

[[noreturn]] void fail_as_incomplete(const ResourceDecl& declaration, const std::string& key,
                                     const std::string& example) {
    fail(error("incomplete-declaration", declaration.name.span,
               fmt::format("'{}' has no {}", declaration.name.text, key))
             .help(fmt::format("add `{}: {}`, or `like` another one", key, example)));
}

ArrayLayout buffer_layout(const ResourceDecl& declaration, Resolver& resolver) {
    const ResourceShape* model = model_of(declaration, resolver);
    ArrayLayout layout = model != nullptr ? model->layout : ArrayLayout{};
    const bool has_type = resolver.diagnostics.attempt([&] {
        if (!declaration.type) return;
        layout.type = resolve_type(*declaration.type, resolver);
        require_shareable(layout.type, "'" + declaration.name.text + "'", declaration.type->span);
    });
    if (!declaration.shape.items.empty())
        layout.shape = resolve_extents(declaration.shape.items, declaration.name.text, resolver);
    if (!has_type) throw AlreadyReported();
    if (layout.type && !layout.shape.empty()) return layout;
    if (const auto file = describing_file(declaration, resolver)) {
        const ArrayLayout stored = buffer_layout_of(*file, layout.type);
        return {stored.type, layout.shape.empty() ? stored.shape : layout.shape};
    }
    if (!layout.type) fail_as_incomplete(declaration, "type", "float");
    layout.shape = shape_of_list(listed_init(declaration), *layout.type);
    if (layout.shape.empty()) fail_as_incomplete(declaration, "shape", "1024");
    return layout;
}

template <typename Row>
const Row* channel_name(const Template& text, std::span<const Row> table, const char* noun,
                        Resolver& resolver) {
    std::string wanted = lower_case(resolver.constant_text(text).text);
    if (wanted.starts_with("cl_")) wanted.erase(0, 3);
    std::vector<std::string> names;
    for (const Row& row : table) {
        if (row.name == wanted) return &row;
        names.emplace_back(row.name);
    }
    Diagnostic unknown =
        error("unknown-type", text.span, fmt::format("there is no channel {} '{}'", noun, wanted));
    std::vector<std::string> storing_it;
    for (const ChannelType& type : channel_types()) {
        if (!type.packed && name_of(type.stored) == wanted) storing_it.emplace_back(type.name);
    }
    fail(storing_it.empty() ? unknown.suggest(wanted, names)
                            : unknown.help(fmt::format("an image of {} has the type {}", wanted,
                                                       listing(storing_it, "or"))));
}

void set_image_size(const ResourceDecl& declaration, const Shape& size, ImageInfo& image) {
    if (size.size() > 3 || (declaration.kind && size.size() != dimensions_of(*declaration.kind))) {
        const std::string takes = declaration.kind
                                      ? fmt::format("a {} image takes {}", name_of(*declaration.kind),
                                                    dimensions_of(*declaration.kind))
                                      : "an image takes 1 to 3";
        fail(error("invalid-size", declaration.shape.span ? declaration.shape.span : declaration.name.span,
                   fmt::format("'{}' has {}, but {}", declaration.name.text, counted(size.size(), "side"),
                               takes))
                 .help("`size` is [width, height, depth], and the layers of an array come last"));
    }
    const bool keeps_kind = !declaration.kind && size.size() == dimensions_of(image.kind);
    if (!keeps_kind) image.kind = declaration.kind.value_or(static_cast<ImageKind>(size.size() - 1));
    image.size = {1, 1, 1};
    std::copy(size.begin(), size.end(), image.size.begin());
}

/// `under` is the buffer that `over` names, or null.
ImageInfo image_info(const ResourceDecl& declaration, const Resource* under, Resolver& resolver) {
    const ResourceShape* model = model_of(declaration, resolver);
    if (declaration.like && !model->image) {
        fail(error("incomplete-declaration", declaration.like->span, "an image cannot be like a buffer")
                 .help("give its `order`, `type` and `size`"));
    }
    bool has_size = model != nullptr && model->image;
    ImageInfo image = has_size ? *model->image : ImageInfo{};
    if (declaration.order) image.format.order = resolve_channel_order(*declaration.order, resolver);
    if (declaration.type) image.format.type = resolve_channel_type(declaration.type->name, resolver);
    const bool complete = image.format.order != nullptr && image.format.type != nullptr &&
                          (has_size || !declaration.shape.items.empty());
    if (const auto file = complete ? std::nullopt : describing_file(declaration, resolver)) {
        image = image_info_of(*file, image.format.order, image.format.type);
        has_size = true;
    }
    if (image.format.order == nullptr) fail_as_incomplete(declaration, "order", "rgba");
    if (image.format.type == nullptr) fail_as_incomplete(declaration, "type", "unorm_int8");
    Shape size = resolve_extents(declaration.shape.items, declaration.name.text, resolver);
    if (size.empty() && !has_size && under != nullptr)
        size = {std::max<uint64_t>(under->layout.bytes() / image.format.pixel_bytes(), 1)};
    if (size.empty() && !has_size) fail_as_incomplete(declaration, "size", "[640, 480]");
    if (size.empty()) size.assign(image.size.begin(), image.size.begin() + dimensions_of(image.kind));
    set_image_size(declaration, size, image);
    return image;
}

/// Makes `image` an image over a buffer, by the rules of clCreateImage.
void lay_over_buffer(const ResourceDecl& declaration, Resource& image, Resolver& resolver) {
    const Name& over = *declaration.over;
    const Slot slot = resolver.resource_slot(over);
    const Resource& buffer = resolver.resource(slot, over.span);
    if (buffer.image || declaration.kind != ImageKind::image1d_buffer) {
        fail(error("image-over-buffer", over.span, "`over` puts a 1d_buffer image over a buffer")
                 .note(buffer.image
                           ? fmt::format("'{}' is an image", over.text)
                           : fmt::format("'{}' is a {} image", image.name.text, name_of(*declaration.kind)))
                 .help("other kinds of memory are not shared; `copy` moves data between them"));
    }
    image.image = image_info(declaration, &buffer, resolver);
    if (const uint64_t bytes = image.image->layout().bytes(); bytes > buffer.layout.bytes()) {
        fail(error("image-over-buffer", image.shape_span,
                   fmt::format("'{}' is {}, but the buffer '{}' under it has {}", image.name.text,
                               counted(bytes, "byte"), over.text, buffer.layout.bytes()))
                 .help("enlarge the buffer, or leave out `size`, which then follows from it"));
    }
    if (!declaration.access_span) {
        image.access = buffer.access;
        image.access_span = buffer.access_span;
    } else if (buffer.access != Access::read_write && image.access != buffer.access) {
        fail(error("image-over-buffer", image.access_span,
                   fmt::format("'{}' is {}, but the buffer '{}' under it is {}", image.name.text,
                               name_of(image.access), over.text, name_of(buffer.access)))
                 .help("leave out the image's `access`, or give the buffer `access: read_write`"));
    }
    const auto* bound = resolver.given.find<BoundData>(image.name.text);
    if (bound != nullptr && (bound->init || bound->is_filled)) {
        fail(error("binding-mismatch", over.span,
                   fmt::format("'{}' lies over '{}', so it has no memory of its own to bind", image.name.text,
                               over.text))
                 .help(fmt::format("give the data to '{}'", over.text)));
    }
    if (resolver.given.init_of(declaration) && buffer.has_init) {
        fail(error("image-over-buffer", declaration.init->span,
                   fmt::format("'{}' and '{}' share their memory, and both have an `init`", image.name.text,
                               over.text))
                 .help("keep one of them"));
    }
    image.has_init |= buffer.has_init;
    image.over = ResourceId(slot);
}

void require_addressable(const Resource& resource) {
    const ArrayLayout& layout = resource.layout;
    if (layout.bytes() == 0) {
        fail(
            error("invalid-size", resource.shape_span, fmt::format("'{}' would be empty", resource.name.text))
                .help("OpenCL cannot allocate 0 bytes; give it at least one element"));
    }
    if (layout.bytes() == saturated) {
        fail(error("invalid-size", resource.shape_span,
                   fmt::format("'{}' is {}, which is more than {} bytes", resource.name.text,
                               to_string(layout), saturated))
                 .help("use a smaller shape"));
    }
}

}  // namespace

const ChannelOrder* resolve_channel_order(const Template& text, Resolver& resolver) {
    return channel_name(text, channel_orders(), "order", resolver);
}

const ChannelType* resolve_channel_type(const Template& text, Resolver& resolver) {
    return channel_name(text, channel_types(), "type", resolver);
}

Shape resolve_extents(const std::vector<Expr>& extents, const std::string& owner, Resolver& resolver) {
    Shape shape;
    for (const Expr& extent : extents) {
        const Value value = resolver.constant(extent);
        for (const Value& item : value.parts() != nullptr ? value.parts()->items : std::vector{value}) {
            const Int size = to_integer(item, extent->span);
            if (size < 1) {
                fail(error("invalid-size", extent->span,
                           fmt::format("'{}' has a size of {}, but the least is 1", owner, to_string(size)))
                         .help("OpenCL has no empty memory; write max(1, ...) if the size can reach 0"));
            }
            shape.push_back(static_cast<uint64_t>(size));
        }
    }
    return shape;
}

Resource resolve_resource(const ResourceDecl& declaration, Resolver& resolver) {
    if (declaration.broken) throw AlreadyReported();
    Resource resource;
    resource.name = declaration.name;
    resource.access = declaration.access;
    const auto* bound = resolver.given.find<BoundData>(declaration.name.text);
    resource.has_init = resolver.given.init_of(declaration) || (bound != nullptr && bound->is_filled);
    resource.type_span = declaration.type ? declaration.type->span : declaration.name.span;
    resource.shape_span = declaration.shape.span ? declaration.shape.span : declaration.name.span;
    resource.access_span = declaration.access_span;
    if (declaration.over) {
        lay_over_buffer(declaration, resource, resolver);
    } else if (declaration.is_image) {
        resource.image = image_info(declaration, nullptr, resolver);
    }
    resource.layout = resource.image ? resource.image->layout() : buffer_layout(declaration, resolver);
    // NumPy stores a lone number with no axes.
    if (resource.layout.shape.empty()) resource.layout.shape = {1};
    resolver.given.require_match(declaration, resource);
    require_addressable(resource);
    return resource;
}

}  // namespace clpipe
