#include "pipeline/command.hpp"

namespace clpipe {

ArrayLayout layout_of(const View& view, const Pipeline& pipeline) {
    return {view.member ? view.member->type : pipeline.resources[view.resource].layout.type,
            view.region.shape};
}

std::string to_string(const View& view, const Pipeline& pipeline) {
    return pipeline.resources[view.slot].name.text + to_string(view.region) +
           (view.member ? view.member->path : "");
}

DataTarget data_target(const View& view, const Pipeline& pipeline) {
    const std::optional<ImageInfo>& image = pipeline.resources[view.resource].image;
    return {layout_of(view, pipeline), to_string(view, pipeline),
            image ? std::optional(image->format) : std::nullopt, pipeline.folder()};
}

}  // namespace clpipe
