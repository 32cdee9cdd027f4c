// T, the type of the numbers, comes from `defines`.

// The sum of `value` over this work-item and those before it in its group.
T running_sum(T value, local T* scratch) {
    uint lane = get_local_id(0);
    for (uint reach = 1; reach < get_local_size(0); reach *= 2) {
        scratch[lane] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane >= reach) value += scratch[lane - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return value;
}

// Running sums within each work-group, and each group's total.
kernel void scan_groups(global const T* values, uint count, global T* sums, global T* totals, local T* scratch) {
    uint i = get_global_id(0);
    T sum = running_sum(i < count ? values[i] : 0, scratch);
    if (i < count) sums[i] = sum;
    if (get_local_id(0) == get_local_size(0) - 1) totals[get_group_id(0)] = sum;
}

// Running sums of any number of totals, by one work-group that takes a stretch at a time.
kernel void scan_totals(global const T* totals, uint count, global T* carried, local T* scratch) {
    uint lane = get_local_id(0), size = get_local_size(0);
    T earlier = 0;
    for (uint first = 0; first < count; first += size) {
        uint i = first + lane;
        T sum = earlier + running_sum(i < count ? totals[i] : 0, scratch);
        if (i < count) carried[i] = sum;
        scratch[lane] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        earlier = scratch[size - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

kernel void add_earlier_groups(global T* sums, uint count, global const T* carried) {
    uint i = get_global_id(0), group = get_group_id(0);
    if (i < count && group > 0) sums[i] += carried[group - 1];
}
