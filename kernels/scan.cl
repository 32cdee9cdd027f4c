// Running sums within each work-group, and each group's total.
kernel void scan_groups(global const int* values, uint count, global int* sums, global int* totals,
                        local int* scratch) {
    uint i = get_global_id(0), lane = get_local_id(0), size = get_local_size(0);
    int sum = i < count ? values[i] : 0;
    for (uint reach = 1; reach < size; reach *= 2) {
        scratch[lane] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane >= reach) sum += scratch[lane - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < count) sums[i] = sum;
    if (lane == size - 1) totals[get_group_id(0)] = sum;
}

kernel void add_earlier_groups(global int* sums, uint count, global const int* carried) {
    uint i = get_global_id(0), group = get_group_id(0);
    if (i < count && group > 0) sums[i] += carried[group - 1];
}
