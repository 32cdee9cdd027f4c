#include "document/keys.hpp"

namespace clpipe {
namespace {

using KeyList = std::initializer_list<KeySpec>;

constexpr KeySpec specialize_key{
    "specialize", "boolean",
    "Builds kernels for the arguments and sizes of their launches. The innermost setting counts.",
    "specialise specialized specialization"};

constexpr KeySpec device_key{"device", "shares",
                             "A name under `devices`. Several names split a launch, in equal shares or by "
                             "weights such as {a: 3, b: 1}.",
                             "devices on split"};

const KeyList pipeline_keys{
    {"clpipe", "version", "The version of the format; 1 when absent.", "version"},
    {"name", "text", "The pipeline's name in reports.", "title"},
    {"description", "text", "What the pipeline does, for reports."},
    {"params", "params", "Numbers, booleans and text that --set and cases can override.",
     "parameters inputs options"},
    {"let", "expressions", "Named expressions, in any order.", "lets vars variables constants consts"},
    {"require", "conditions", "Conditions on the device. If one is false, the pipeline is skipped.",
     "requirements"},
    {"constraints", "conditions", "Conditions on the parameters. If one is false, the pipeline is invalid."},
    {"devices", "devices",
     "A name for each device, with its choice as for --device. The first is the default.", "device"},
    {"structs", "structs", "Struct types, which kernels get from #include \"clpipe/structs.h\".", "types"},
    {"kernels", "programs", "OpenCL C sources, whose kernels the steps run by name.",
     "programs program sources source"},
    {"host", "programs", "C and C++ sources, whose functions the steps run on the host by name.",
     "functions host_functions"},
    {"buffers", "buffers", "Typed arrays in device memory, by name.", "arrays memory resources"},
    {"images", "images", "OpenCL images, by name.", "textures"},
    {"samplers", "samplers", "OpenCL samplers, by name."},
    {"steps", "steps", "What the pipeline does, in order.", "stages pipeline commands tasks"},
    {"cases", "cases", "Sets of parameters, each of which `test` and `validate` take in turn.",
     "tests matrix"},
    {"tune", "tune", "What `clpipe tune` varies, times and reports.", "tuning autotune"},
    {"order", "",
     "inferred: edges follow from what steps read and write. explicit: only from `after` and `queue`.", "",
     "inferred explicit"},
    {"allow", "words", "Diagnostic codes to silence.", "ignore suppress"},
    {"timeout", "expression", "Seconds that one run may take."},
    specialize_key,
    {"$schema", "text", "Where an editor finds this schema. clpipe ignores it."},
};

const KeyList long_struct_keys{
    {"fields", "field_types", "The fields in order, each with its type, such as float3 or \"float[4]\"."},
    {"packed", "boolean", "Leaves out all padding, as __attribute__((packed)) does."},
    {"align", "expression", "The struct's alignment in bytes, as __attribute__((aligned(n))) gives it.",
     "alignment aligned"},
};

const KeyList program_keys{
    {"name", "text", "Lets `run: name.kernel` pick among kernels of the same name."},
    {"source", "words", "One file or several, relative to the pipeline file.", "file files path src"},
    {"code", "text", "The source text itself.", "inline text"},
    {"defines", "defines", "Macros: an expression each, or literal text under `text`.", "macros"},
    {"include", "words", "Folders to search for headers, besides each source's own.", "include_dirs headers"},
    {"std", "text", "The version of the language, such as CL3.0, or c11 or c++20 under `host`.",
     "standard version"},
    {"options", "words", "Further build options, such as -cl-fast-relaxed-math.", "flags build_options"},
};

const KeyList define_keys{
    {"text", "text", "The macro's literal text, such as a type name."},
    {"when", "expression", "The macro is defined only when this is true: as 1, or as its `text`.",
     "if condition"},
};

constexpr KeySpec init_key{"init", "data", "The first contents. Without it they are undefined.",
                           "data value values fill with file random initial"};
constexpr KeySpec access_key{"access", "", "What kernels may do with it.", "flags mode",
                             "read_only write_only read_write"};
constexpr KeySpec format_key{"format", "", "The file's format, whatever its extension says.", "",
                             "npy png table raw csv tsv txt numbers pgm ppm jpg"};

const KeyList buffer_keys{
    {"type", "text", "The element type: a scalar, a vector, a struct, or a typedef from a kernel source.",
     "dtype element"},
    {"shape", "sizes", "The number of elements, or row-major extents as in NumPy.",
     "size count length len elements dims n"},
    {"like", "text", "Another buffer whose type and shape this one takes."},
    init_key,
    access_key,
};

const KeyList image_keys{
    {"order", "text", "The channel order, as OpenCL names it without CL_: r, rg, rgba, ...",
     "channels channel_order format"},
    {"type", "text", "The channel type, as OpenCL names it without CL_: unorm_int8, float, ...",
     "channel_type dtype"},
    {"size", "sizes", "Pixels, x first: [width, height] or [width, height, depth].",
     "shape width height depth dims"},
    {"kind", "", "The kind of image; it follows from `size` when absent.", "",
     "1d 2d 3d 1d_array 2d_array 1d_buffer"},
    {"over", "text", "The buffer whose memory a 1d_buffer image shares.", "buffer from"},
    {"like", "text", "Another image whose format and size this one takes."},
    init_key,
    access_key,
};

const KeyList sampler_keys{
    {"normalized", "boolean", "Coordinates run from 0 to 1 rather than in pixels; false when absent.",
     "normalized_coords"},
    {"addressing", "", "What lies outside the image; clamp_to_edge when absent.",
     "address addressing_mode wrap", "none clamp_to_edge clamp repeat mirrored_repeat"},
    {"filter", "", "How values between pixels are found; nearest when absent.",
     "filter_mode filtering interpolation", "nearest linear"},
};

const KeyList case_keys{
    {"name", "text", "The case's name; without it, its values name it.", "id"},
    {"params", "params", "Values that override the pipeline's params.", "parameters set with"},
    {"matrix", "matrix", "A list of values or a range(...) for each parameter. Every combination is a case."},
    {"where", "conditions", "Conditions on params and lets. A combination that fails one is no case.",
     "if when filter constraints"},
    {"xfail", "reason",
     "The reason why this case is expected to fail; false, no, off or nothing if it is not.",
     "expect_fail expected_failure"},
};

const KeyList tune_keys{
    {"space", "matrix",
     "A list of values or a range(...) for each param to tune; `constraints` filters them.",
     "params parameters matrix"},
    {"time", "words", "The ids of the steps to time; by default every launch.", "steps timed"},
    {"metric", "expressions",
     "Figures to show beside each time, as expressions of `seconds`, params and lets.", "metrics"},
};

const KeyList file_keys{
    {"file", "text", "A .npy file, a picture, a text file or raw bytes, relative to the pipeline file.",
     "path from load"},
    format_key,
    {"offset", "expression",
     "The element to start at, or with `format: numbers` the number. Only what the target holds is read.",
     "start"},
    {"skip", "expression", "The bytes to pass over at the start of a raw file.", "seek skip_bytes"},
    {"scale", "expression", "Multiplies every value as it is read."},
};

std::vector<KeySet> data_keys() {
    constexpr KeySpec seed{"seed", "expression",
                           "Picks the sequence, which is the same on every machine; 0 when absent."};
    return {
        {"repeat",
         "repeated data",
         {{"repeat", "value", "A pattern, repeated to fill the target.", "pattern cycle tile"}}},
        {"random",
         "random data",
         {{"random", "pair", "Uniform values in [low, high), with high excluded.", "uniform rand"}, seed}},
        {"normal",
         "normal data",
         {{"normal", "pair", "Normally distributed values: [mean, standard deviation].", "gaussian randn"},
          seed}},
        {"fields",
         "data by field",
         {{"fields", "field_data", "Data for each field of a struct. The others are zero."}}},
        {"file", "data from a file", file_keys},
    };
}

constexpr KeySpec queue_key{"queue", "text", "A named in-order queue for this step.", "stream"};

const KeyList run_keys{
    {"run", "text", "Runs this kernel or host function: its name, or program.name.",
     "kernel launch enqueue dispatch"},
    {"args", "arguments", "Every argument: a mapping by parameter name, or a list by position.",
     "arguments params with"},
    {"global", "sizes", "The exact global size, x first.",
     "global_size global_work_size size range ndrange threads"},
    {"groups", "sizes", "The number of work-groups, x first.", "num_groups grid blocks"},
    {"cover", "sizes", "A global size that is rounded up to a multiple of `local`."},
    {"local", "sizes",
     "The work-group size. When absent: the kernel's required size, or the driver's choice.",
     "local_size local_work_size block workgroup work_group"},
    {"offset", "sizes", "The global offset, x first.", "global_offset global_work_offset"},
    queue_key,
    specialize_key,
    device_key,
};

const KeyList fill_keys{
    {"fill", "expression", "Writes data to this resource or slice, or to one field of it.",
     "write upload load"},
    {"with", "data", "The data to write.", "value data init from"},
    queue_key,
    device_key,
};

const KeyList copy_keys{
    {"copy", "expression", "Copies this resource or slice on the device."},
    {"to", "expression", "The resource or slice to copy to.", "dst dest destination into target"},
    queue_key,
    device_key,
};

const KeyList save_keys{
    {"save", "expression", "Writes this resource or slice to a file.", "dump store download"},
    {"to", "text", "The path under --out. Its extension picks the format.", "file path as"},
    {"header", "text", "Text to write before a table or raw bytes."},
    {"append", "expression", "Gathers all saves of one run in one file."},
    format_key,
    {"scale", "expression", "Multiplies every value as it is written."},
};

const KeyList expect_keys{
    {"expect", "expression", "Compares this resource or slice. After a mismatch the run goes on.",
     "check verify compare"},
    {"equals", "data", "The expected data.", "expected value values is with to"},
    {"golden", "text", "A file of expected data, which `test --update-golden` writes.", "file reference"},
    {"abs", "expression", "An element passes when |got - want| <= abs + rel * |want|.",
     "atol tolerance tol epsilon eps"},
    {"rel", "expression", "The relative part of the tolerance.", "rtol"},
    {"ulp", "expression", "An element also passes within this many units in the last place."},
    {"psnr", "expression", "The least peak signal-to-noise ratio, in decibels."},
    {"mismatches", "expression", "How many elements may fail."},
};

const KeyList for_keys{
    {"for", "text", "A loop: `t in range(a, b, step)`, `x in [1, 2, 4]` or `f in files(\"*.png\")`.",
     "loop repeat foreach"},
    {"do", "steps", "The steps of each pass.", "steps body"},
    specialize_key,
    device_key,
};

const KeyList do_keys{
    {"do", "steps", "Groups these steps; with `while` or `until`, repeats them.", "steps body then"},
    {"while", "expression", "Tested before each pass."},
    {"until", "expression", "Tested after each pass."},
    {"max", "expression", "The most passes; required when the test reads device data.",
     "max_iterations limit"},
    {"on_max", "", "Whether a loop that needs more than `max` passes fails, as by default, or just ends.", "",
     "fail continue"},
    specialize_key,
    device_key,
};

const KeyList call_keys{
    {"call", "text", "Runs the steps of another pipeline file, relative to this one.",
     "include import invoke"},
    {"args", "expressions",
     "Values for its params, and what takes the place of its buffers, images and samplers.",
     "arguments params with bind"},
    specialize_key,
    device_key,
};

const KeyList keys_of_every_step{
    {"id", "text", "Names this step and its event.", "name label event"},
    {"after", "words", "The ids of the steps that this one waits for.",
     "wait wait_for depends depends_on needs deps"},
    {"if", "expression", "The step runs only when this is true.", "when condition"},
    {"else", "steps", "The steps that run instead when `if` is false.", "otherwise"},
    {"allow", "words", "Diagnostic codes to silence in this step.", "ignore suppress"},
};

std::vector<KeySet> step_keys() {
    std::vector<KeySet> steps{
        {"run", "a `run` step", run_keys},
        {"fill", "a `fill` step", fill_keys},
        {"copy", "a `copy` step", copy_keys},
        {"save", "a `save` step", save_keys},
        {"print",
         "a `print` step",
         {{"print", "value", "Shows a value, a slice, a resource, or text with ${...} in it.",
           "echo show log read"}}},
        {"expect", "an `expect` step", expect_keys},
        {"assert", "an `assert` step", {{"assert", "expression", "Fails the run when this is false."}}},
        {"swap", "a `swap` step", {{"swap", "pair", "Exchanges two names. Nothing is copied."}}},
        {"set", "a `set` step", {{"set", "expressions", "Assigns host variables, in order.", "let"}}},
        {"for", "a `for` step", for_keys},
        {"do", "a `do` step", do_keys},
        {"call", "a `call` step", call_keys},
        {"break",
         "a `break` step",
         {{"break", "expression", "Leaves the innermost loop when this is true.", "break_if"}}},
    };
    for (KeySet& step : steps) step.keys.insert(step.keys.end(), keys_of_every_step);
    return steps;
}

}  // namespace

const KeySpec* KeySet::find(std::string_view key) const {
    for (const KeySpec& spec : keys) {
        if (spec.name == key) return &spec;
    }
    return nullptr;
}

const FormatKeys& format_keys() {
    static const FormatKeys keys{
        {"pipeline", "a pipeline", pipeline_keys},
        {"long_struct", "a struct", long_struct_keys},
        {"program", "an entry of kernels or host", program_keys},
        {"text_define", "a define", define_keys},
        {"buffer", "a buffer", buffer_keys},
        {"image", "an image", image_keys},
        {"sampler", "a sampler", sampler_keys},
        {"case", "a case", case_keys},
        {"tune", "`tune`", tune_keys},
        data_keys(),
        step_keys(),
    };
    return keys;
}

}  // namespace clpipe
