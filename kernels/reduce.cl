// T, the type of the numbers, comes from `defines`.

// Each work-group adds up its part of `values`. Its size is a power of two.
kernel void sum_groups(global const T* values, uint count, global T* sums, local T* scratch) {
    uint i = get_global_id(0), lane = get_local_id(0);
    scratch[lane] = i < count ? values[i] : 0;
    for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < stride) scratch[lane] += scratch[lane + stride];
    }
    if (lane == 0) sums[get_group_id(0)] = scratch[0];
}
