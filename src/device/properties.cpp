#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <array>

#include "device/profile.hpp"

namespace clpipe {

std::span<const PropertyQuery> property_queries() {
    using Kind = PropertyQuery::Kind;
    static constexpr auto queries = std::to_array<PropertyQuery>({
        {"platform_name", 0, Kind::text},
        {"platform_version", 0, Kind::text},
        {"driver_version", CL_DRIVER_VERSION, Kind::text},
        {"name", CL_DEVICE_NAME, Kind::text},
        {"vendor", CL_DEVICE_VENDOR, Kind::text},
        {"version", CL_DEVICE_VERSION, Kind::text},
        {"profile", CL_DEVICE_PROFILE, Kind::text},
        {"opencl_c_version", CL_DEVICE_OPENCL_C_VERSION, Kind::text},
        {"extensions", CL_DEVICE_EXTENSIONS, Kind::text},
        {"built_in_kernels", CL_DEVICE_BUILT_IN_KERNELS, Kind::text},
        {"il_version", CL_DEVICE_IL_VERSION, Kind::text},
        {"type", CL_DEVICE_TYPE, Kind::device_type},
        {"opencl_c_all_versions", CL_DEVICE_OPENCL_C_ALL_VERSIONS, Kind::named_versions},
        {"opencl_c_features", CL_DEVICE_OPENCL_C_FEATURES, Kind::named_versions},
        {"max_work_item_sizes", CL_DEVICE_MAX_WORK_ITEM_SIZES, Kind::sizes},
        {"available", CL_DEVICE_AVAILABLE, Kind::flag},
        {"compiler_available", CL_DEVICE_COMPILER_AVAILABLE, Kind::flag},
        {"linker_available", CL_DEVICE_LINKER_AVAILABLE, Kind::flag},
        {"endian_little", CL_DEVICE_ENDIAN_LITTLE, Kind::flag},
        {"error_correction_support", CL_DEVICE_ERROR_CORRECTION_SUPPORT, Kind::flag},
        {"host_unified_memory", CL_DEVICE_HOST_UNIFIED_MEMORY, Kind::flag},
        {"image_support", CL_DEVICE_IMAGE_SUPPORT, Kind::flag},
        {"non_uniform_work_group_support", CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, Kind::flag},
        {"work_group_collective_functions_support", CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
         Kind::flag},
        {"generic_address_space_support", CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, Kind::flag},
        {"pipe_support", CL_DEVICE_PIPE_SUPPORT, Kind::flag},
        {"sub_group_independent_forward_progress", CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
         Kind::flag},
        {"vendor_id", CL_DEVICE_VENDOR_ID, Kind::uint32},
        {"numeric_version", CL_DEVICE_NUMERIC_VERSION, Kind::uint32},
        {"max_compute_units", CL_DEVICE_MAX_COMPUTE_UNITS, Kind::uint32},
        {"max_clock_frequency", CL_DEVICE_MAX_CLOCK_FREQUENCY, Kind::uint32},
        {"address_bits", CL_DEVICE_ADDRESS_BITS, Kind::uint32},
        {"max_work_item_dimensions", CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, Kind::uint32},
        {"max_num_sub_groups", CL_DEVICE_MAX_NUM_SUB_GROUPS, Kind::uint32},
        {"mem_base_addr_align", CL_DEVICE_MEM_BASE_ADDR_ALIGN, Kind::uint32},
        {"min_data_type_align_size", CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, Kind::uint32},
        {"global_mem_cacheline_size", CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, Kind::uint32},
        {"global_mem_cache_type", CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, Kind::uint32},
        {"local_mem_type", CL_DEVICE_LOCAL_MEM_TYPE, Kind::uint32},
        {"max_constant_args", CL_DEVICE_MAX_CONSTANT_ARGS, Kind::uint32},
        {"max_read_image_args", CL_DEVICE_MAX_READ_IMAGE_ARGS, Kind::uint32},
        {"max_write_image_args", CL_DEVICE_MAX_WRITE_IMAGE_ARGS, Kind::uint32},
        {"max_read_write_image_args", CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, Kind::uint32},
        {"max_samplers", CL_DEVICE_MAX_SAMPLERS, Kind::uint32},
        {"image_pitch_alignment", CL_DEVICE_IMAGE_PITCH_ALIGNMENT, Kind::uint32},
        {"image_base_address_alignment", CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, Kind::uint32},
        {"partition_max_sub_devices", CL_DEVICE_PARTITION_MAX_SUB_DEVICES, Kind::uint32},
        {"preferred_vector_width_char", CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, Kind::uint32},
        {"preferred_vector_width_short", CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, Kind::uint32},
        {"preferred_vector_width_int", CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, Kind::uint32},
        {"preferred_vector_width_long", CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, Kind::uint32},
        {"preferred_vector_width_half", CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, Kind::uint32},
        {"preferred_vector_width_float", CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, Kind::uint32},
        {"preferred_vector_width_double", CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, Kind::uint32},
        {"native_vector_width_char", CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, Kind::uint32},
        {"native_vector_width_short", CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, Kind::uint32},
        {"native_vector_width_int", CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, Kind::uint32},
        {"native_vector_width_long", CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, Kind::uint32},
        {"native_vector_width_half", CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, Kind::uint32},
        {"native_vector_width_float", CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, Kind::uint32},
        {"native_vector_width_double", CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, Kind::uint32},
        {"max_work_group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE, Kind::size},
        {"preferred_work_group_size_multiple", CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, Kind::size},
        {"max_parameter_size", CL_DEVICE_MAX_PARAMETER_SIZE, Kind::size},
        {"max_global_variable_size", CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, Kind::size},
        {"image2d_max_width", CL_DEVICE_IMAGE2D_MAX_WIDTH, Kind::size},
        {"image2d_max_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT, Kind::size},
        {"image3d_max_width", CL_DEVICE_IMAGE3D_MAX_WIDTH, Kind::size},
        {"image3d_max_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT, Kind::size},
        {"image3d_max_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH, Kind::size},
        {"image_max_buffer_size", CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, Kind::size},
        {"image_max_array_size", CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, Kind::size},
        {"printf_buffer_size", CL_DEVICE_PRINTF_BUFFER_SIZE, Kind::size},
        {"profiling_timer_resolution", CL_DEVICE_PROFILING_TIMER_RESOLUTION, Kind::size},
        {"global_mem_size", CL_DEVICE_GLOBAL_MEM_SIZE, Kind::uint64},
        {"global_mem_cache_size", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, Kind::uint64},
        {"max_mem_alloc_size", CL_DEVICE_MAX_MEM_ALLOC_SIZE, Kind::uint64},
        {"local_mem_size", CL_DEVICE_LOCAL_MEM_SIZE, Kind::uint64},
        {"max_constant_buffer_size", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, Kind::uint64},
        {"single_fp_config", CL_DEVICE_SINGLE_FP_CONFIG, Kind::uint64},
        {"double_fp_config", CL_DEVICE_DOUBLE_FP_CONFIG, Kind::uint64},
        {"half_fp_config", CL_DEVICE_HALF_FP_CONFIG, Kind::uint64},
        {"queue_on_host_properties", CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, Kind::uint64},
    });
    return queries;
}

const PropertyQuery* find_property(std::string_view name) {
    const auto queries = property_queries();
    const auto found = std::ranges::find(queries, name, &PropertyQuery::name);
    return found == queries.end() ? nullptr : &*found;
}

}  // namespace clpipe
