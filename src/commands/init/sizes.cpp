// Guesses each launch from the kernel's text and its parameters' names, and adjusts it to the bounds check.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/words.hpp"
#include "commands/init/starter.hpp"
#include "frontend/source/directives.hpp"
#include "kernel/bounds.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

/// "numRows" and "num_rows2" have the words "num" and "rows".
bool name_has_word(std::string_view name, std::string_view wanted) {
    std::vector<std::string> words(1);
    for (size_t i = 0; i < name.size(); ++i) {
        const auto c = static_cast<unsigned char>(name[i]);
        const bool after_lower = i > 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0;
        if (std::isalpha(c) == 0 || (std::isupper(c) != 0 && after_lower)) words.emplace_back();
        if (std::isalpha(c) != 0) words.back() += static_cast<char>(std::tolower(c));
    }
    const std::vector<std::string_view> list = split(wanted, ' ');
    return std::ranges::find_first_of(words, list) != words.end();
}

Amount guess_integer(std::string_view name, bool holds_n) {
    if (name_has_word(name, "offset off start first begin base index idx lo shift level phase pass"))
        return {0};
    if (name_has_word(name, "iterations iteration iters iter steps passes bounces")) return {10};
    if (name_has_word(name, "radius filter mask window tile block halo channels taps")) return {3};
    const bool is_size = name_has_word(
        name,
        "n m k w h count size len length num total elements items end last width height depth rows cols "
        "columns nrows ncols nx ny nz dim dims pitch ld lda ldb ldc side bins");
    if (is_size) return holds_n ? Amount{1, 1} : Amount{16};
    return {name_has_word(name, "stride step inc incx incy") ? 1U : 2U};
}

StarterArgument guess_value(const std::string& name, const Type& type) {
    StarterArgument value{name, type, {0}};
    if (type->kind == TypeInfo::Kind::record && !type->is_union) {
        for (const Field& field : type->fields) value.fields.push_back(guess_value(field.name, field.type));
    } else if (holds_integer(*type)) {
        const TypeInfo& element = type->element ? *type->element : *type;
        value.amount = guess_integer(name, element.is_numeric() && size_of(element.scalar) > 1);
    } else {
        value.real =
            name_has_word(name, "dt delta step eps epsilon tolerance softening rate") ? "0.01" : "0.5";
    }
    return value;
}

void add_integers(StarterArgument& value, std::vector<Amount*>& integers) {
    for (StarterArgument& field : value.fields) add_integers(field, integers);
    if (value.fields.empty() && value.real.empty()) integers.push_back(&value.amount);
}

/// The values of the integers that it passes by value, also in vectors and structs.
std::vector<Amount*> integers_of(StarterLaunch& launch) {
    std::vector<Amount*> integers;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        if (launch.kernel->parameters[i].kind == Parameter::Kind::value)
            add_integers(launch.arguments[i], integers);
    }
    return integers;
}

void store_integers(const StarterArgument& value, uint64_t n, std::byte* out) {
    for (size_t i = 0; i < value.fields.size(); ++i)
        store_integers(value.fields[i], n, out + value.type->fields[i].offset);
    if (value.fields.empty() && value.real.empty())
        store(Value::integer(value.amount.at(n)), *value.type, out, {});
}

/// One more than the highest axis in calls such as `get_global_id(1)`; 0 when there is no such call.
unsigned axes_named_in(std::string_view source) {
    const reflection::Outline outline = reflection::outline_of(source);
    std::string code = outline.code;
    for (const reflection::Directive& directive : outline.directives) code += directive.operand;
    std::erase_if(code, [](unsigned char c) { return std::isspace(c) != 0; });
    for (unsigned axis = 3; axis-- > 0;) {
        for (const char* function : {"get_global_id", "get_local_id", "get_group_id"}) {
            if (code.find(fmt::format("{}({}", function, axis)) != std::string::npos) return axis + 1;
        }
    }
    return 0;
}

/// From the kernel's name to the next kernel's.
std::string_view text_of_kernel(const KernelInfo& kernel, const ProgramInfo& program) {
    if (!kernel.span) return "";
    size_t end = kernel.span.file->text().size();
    for (const KernelInfo& other : program.kernels) {
        if (other.span.file == kernel.span.file && other.span.offset > kernel.span.offset)
            end = std::min<size_t>(end, other.span.offset);
    }
    return std::string_view(kernel.span.file->text()).substr(kernel.span.offset, end - kernel.span.offset);
}

unsigned guess_dimensions(const KernelInfo& kernel, const ProgramInfo& program, const std::string& source) {
    unsigned dimensions = axes_named_in(text_of_kernel(kernel, program));
    // It may find its place through a macro or a function.
    if (dimensions == 0) dimensions = axes_named_in(source);
    for (unsigned axis = 0; kernel.required_group && axis < 3; ++axis) {
        if ((*kernel.required_group)[axis] > 1) dimensions = std::max(dimensions, axis + 1);
    }
    return std::max(dimensions, 1U);
}

/// Other programs leave the work-group to the driver, which suits every device.
bool depends_on_groups(const std::string& source) {
    const std::string code = reflection::without_comments(source);
    return std::ranges::any_of(std::array{"local", "group", "barrier"},
                               [&](const char* word) { return code.find(word) != std::string::npos; });
}

/// The power of `n` in the sizes of its data. A kernel with one axis but two sizes usually walks the rows
/// of a matrix.
unsigned data_power(StarterLaunch& launch) {
    const auto sizes = std::ranges::count(integers_of(launch), 1U, &Amount::power);
    unsigned power = std::max<unsigned>(launch.range.dimensions, std::min<ptrdiff_t>(sizes, 2));
    for (const Parameter& parameter : launch.kernel->parameters) {
        if (parameter.kind == Parameter::Kind::image)
            power = std::max(power, dimensions_of(parameter.image_kind));
    }
    return power;
}

uint64_t total_bytes(const std::vector<StaticData>& variables) {
    uint64_t total = 0;
    for (const StaticData& variable : variables) total = saturating_add(total, variable.bytes);
    return total;
}

uint64_t pointee_bytes(const StarterArgument& pointer, uint64_t n) {
    return saturating_multiply(pointer.amount.at(n), pointer.type->size);
}

/// All that a launch keeps in local or in constant memory.
uint64_t bytes_in(AddressSpace space, const StarterLaunch& launch, uint64_t n) {
    const KernelInfo& kernel = *launch.kernel;
    uint64_t total = total_bytes(space == AddressSpace::local ? kernel.local_data : kernel.constant_data);
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        if (kernel.parameters[i].kind == Parameter::Kind::pointer && kernel.parameters[i].space == space)
            total = saturating_add(total, pointee_bytes(launch.arguments[i], n));
    }
    return total;
}

/// `usual`, or less where a target has less.
uint64_t least_limit(StarterTargets targets, std::string_view property, uint64_t usual) {
    for (const DeviceProfile& target : targets)
        usual = std::min(usual, target.number(property).value_or(usual));
    return usual;
}

class LaunchSizer {
public:
    LaunchSizer(StarterLaunch& launch, uint64_t n, StarterTargets targets)
        : launch_(launch), parameters_(launch.kernel->parameters), n_(n), targets_(targets) {}

    /// If nothing that it tries is within bounds, it keeps the first guess, for validation to refuse.
    void choose(bool has_groups) {
        launch_.range.local = launch_.kernel->required_group;
        if (has_groups && !launch_.range.local) choose_group();
        for (size_t i = 0; i < parameters_.size(); ++i) {
            if (parameters_[i].kind == Parameter::Kind::pointer) choose_length(i);
        }
        const StarterLaunch guessed = launch_;
        // An array of the source may have room for only a few work-items.
        for (const Amount& side : {guessed.side, Amount{16}, Amount{1}}) {
            launch_ = guessed;
            launch_.side = side;
            if (settle_with_any_integers()) return;
        }
        launch_ = guessed;
    }

private:
    void choose_group() {
        constexpr std::array<uint64_t, 3> usual_sides{256, 16, 4};
        const unsigned dimensions = launch_.range.dimensions;
        Size3& group = launch_.range.local.emplace(Size3{1, 1, 1});
        std::fill_n(group.begin(), dimensions, std::min(n_, usual_sides[dimensions - 1]));
        while (volume(group) > least_limit(targets_, "max_work_group_size", saturated) && shrink_group()) {
        }
    }

    void choose_length(size_t pointer) {
        const AddressSpace space = parameters_[pointer].space;
        Amount& amount = launch_.arguments[pointer].amount;
        amount = space == AddressSpace::local ? Amount{volume(launch_.range.local.value_or(Size3{1, 1, 1}))}
                                              : Amount{1, data_power(launch_)};
        // An eighth leaves room for the other arguments in the same memory.
        while (pointee_bytes(launch_.arguments[pointer], n_) > room_in(space) / 8 && amount.at(n_) > 1)
            amount = amount.power > 1 ? Amount{1, amount.power - 1} : Amount{amount.at(n_) / 2};
    }

    /// The usual figures are the minimums of OpenCL 1.2's full profile.
    uint64_t room_in(AddressSpace space) const {
        if (space == AddressSpace::local) return least_limit(targets_, "local_mem_size", 32 << 10);
        return space == AddressSpace::constant ? least_limit(targets_, "max_constant_buffer_size", 64 << 10)
                                               : least_limit(targets_, "max_mem_alloc_size", 128 << 20);
    }

    /// An integer may have been misjudged, so this also tries small values for each, and then for all.
    bool settle_with_any_integers() {
        const StarterLaunch guessed = launch_;
        if (settle()) return true;
        const size_t count = integers_of(launch_).size();
        for (size_t changed = 0; count > 0 && changed <= count; ++changed) {
            for (const uint64_t value : {1U, 0U}) {
                launch_ = guessed;
                const std::vector<Amount*> integers = integers_of(launch_);
                for (size_t i = 0; i < count; ++i) {
                    if (changed == i || changed == count) *integers[i] = {value};
                }
                if (settle()) return true;
            }
        }
        return false;
    }

    /// True once nothing is out of bounds.
    bool settle() {
        constexpr int most_changes = 200;
        for (int change = 0; change < most_changes; ++change) {
            const std::vector<OutOfBounds> found = findings();
            if (found.empty()) return true;
            const OutOfBounds& access = found.front();
            if (!(access.index < 0 ? move_off_edge() : access.parameter ? grow(access) : shrink_group()))
                break;
        }
        return false;
    }

    std::vector<OutOfBounds> findings() const {
        std::vector<ArgumentFacts> facts(parameters_.size());
        std::vector<std::vector<std::byte>> values(parameters_.size());
        for (size_t i = 0; i < parameters_.size(); ++i) {
            const StarterArgument& argument = launch_.arguments[i];
            if (parameters_[i].kind == Parameter::Kind::pointer) facts[i].bytes = pointee_bytes(argument, n_);
            if (parameters_[i].kind != Parameter::Kind::value || unshareable_part(argument.type)) continue;
            values[i].resize(argument.type->size);
            store_integers(argument, n_, values[i].data());
            facts[i].value = values[i];
        }
        NDRange range = launch_.range;
        for (unsigned axis = 0; axis < range.dimensions; ++axis)
            range.global[axis] = round_up(launch_.side.at(n_), range.local ? (*range.local)[axis] : 1);
        return find_out_of_bounds(*launch_.kernel, range, facts);
    }

    bool grow(const OutOfBounds& access) {
        constexpr uint64_t widest_margin = 16;
        StarterArgument& pointer = launch_.arguments[*access.parameter];
        Amount& amount = pointer.amount;
        const Int missing = access.index + 1 - access.length;
        if (amount.extra + missing <= widest_margin) {
            amount.extra += static_cast<uint64_t>(missing);
        } else if (amount.power > 0 && 2 * amount.factor >= n_) {
            amount = {1, amount.power + 1};
        } else {
            amount = {2 * amount.factor, amount.power};
        }
        const AddressSpace space = parameters_[*access.parameter].space;
        if (space != AddressSpace::local) return pointee_bytes(pointer, n_) <= room_in(space);
        if (bytes_in(space, launch_, n_) < room_in(space)) return true;
        // What a group keeps in local memory mostly grows with the group.
        if (!shrink_group()) return false;
        for (size_t i = 0; i < parameters_.size(); ++i) {
            if (parameters_[i].kind == Parameter::Kind::pointer && parameters_[i].space == space)
                choose_length(i);
        }
        return true;
    }

    /// A stencil with no guard is meant to be launched over the inside of its grid.
    bool move_off_edge() {
        constexpr uint64_t widest_border = 8;
        for (unsigned axis = 0; axis < launch_.range.dimensions; ++axis) ++launch_.range.offset[axis];
        return launch_.range.offset[0] <= widest_border;
    }

    /// For a `local` array of the source that is smaller than the work-group.
    bool shrink_group() {
        std::optional<Size3>& group = launch_.range.local;
        if (launch_.kernel->required_group || !group || volume(*group) == 1) return false;
        for (uint64_t& side : *group) side = divide_up(side, 2);
        return true;
    }

    StarterLaunch& launch_;
    const std::vector<Parameter>& parameters_;
    uint64_t n_;
    StarterTargets targets_;
};

/// What one launch asks of a device, by property.
std::map<std::string, uint64_t> limits_needed(const StarterLaunch& launch, uint64_t n) {
    constexpr uint64_t pixel_bytes = 16;
    constexpr uint64_t handle_bytes = 8;
    std::map<std::string, uint64_t> needs{
        {"max_work_group_size", launch.range.local ? volume(*launch.range.local) : 1},
        {"local_mem_size", bytes_in(AddressSpace::local, launch, n)},
        {"max_constant_buffer_size", bytes_in(AddressSpace::constant, launch, n)}};
    uint64_t& largest = needs["max_mem_alloc_size"];
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const Parameter& parameter = launch.kernel->parameters[i];
        needs["max_parameter_size"] +=
            parameter.kind == Parameter::Kind::value ? parameter.type->size : handle_bytes;
        if (parameter.kind == Parameter::Kind::pointer) {
            largest = std::max(largest, pointee_bytes(launch.arguments[i], n));
            if (parameter.space == AddressSpace::constant) ++needs["max_constant_args"];
        } else if (parameter.kind == Parameter::Kind::image) {
            largest = std::max(largest, Amount{pixel_bytes, dimensions_of(parameter.image_kind)}.at(n));
            ++needs[parameter.image_access == Access::read_only ? "max_read_image_args"
                                                                : "max_write_image_args"];
            if (parameter.image_access == Access::read_write) ++needs["max_read_write_image_args"];
            if (parameter.image_kind == ImageKind::image3d) needs["image3d_max_depth"] = n;
            if (parameter.image_kind == ImageKind::image1d_buffer) needs["image_max_buffer_size"] = n;
        }
    }
    return needs;
}

}  // namespace

uint64_t Amount::at(uint64_t n) const {
    uint64_t product = factor;
    for (unsigned i = 0; i < power; ++i) product = saturating_multiply(product, n);
    return saturating_add(product, extra);
}

std::string Amount::text() const {
    if (power == 0) return std::to_string(factor + extra);
    std::string text = factor == 1 ? "n" : fmt::format("{} * n", factor);
    for (unsigned i = 1; i < power; ++i) text += " * n";
    return extra == 0 ? text : fmt::format("{} + {}", text, extra);
}

bool holds_integer(const TypeInfo& type) {
    if (type.element) return holds_integer(*type.element);
    if (type.kind != TypeInfo::Kind::record) return !is_floating(type.scalar);
    return std::ranges::any_of(type.fields, [](const Field& field) { return holds_integer(*field.type); });
}

Starter choose_sizes(const StarterProgram& program, std::span<const KernelInfo* const> kernels,
                     StarterTargets targets) {
    constexpr std::array<uint64_t, 3> sides{1024, 256, 32};
    const std::string source = assemble_source(program.recipe).text;
    Starter starter{sides[0], {}};
    for (const KernelInfo* kernel : kernels) {
        StarterLaunch& launch = starter.launches.emplace_back();
        launch.kernel = kernel;
        launch.range.dimensions = guess_dimensions(*kernel, *program.info, source);
        for (const Parameter& parameter : kernel->parameters) {
            const Type type = parameter.type ? parameter.type : numeric_type(Scalar::f32);
            launch.arguments.push_back(parameter.kind == Parameter::Kind::value
                                           ? guess_value(parameter.name, type)
                                           : StarterArgument{parameter.name, type});
        }
        starter.n = std::min(starter.n, sides[data_power(launch) - 1]);
    }
    const bool has_groups = depends_on_groups(source);
    for (StarterLaunch& launch : starter.launches) LaunchSizer(launch, starter.n, targets).choose(has_groups);
    return starter;
}

std::map<std::string, uint64_t> limits_needed(const StarterProgram& program, const Starter& starter) {
    std::map<std::string, uint64_t> most{
        {"max_constant_buffer_size", total_bytes(program.info->constant_data)}};
    for (const StarterLaunch& launch : starter.launches) {
        for (const auto& [property, value] : limits_needed(launch, starter.n))
            most[property] = std::max(most[property], value);
    }
    return most;
}

}  // namespace clpipe
