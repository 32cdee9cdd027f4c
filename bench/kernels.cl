// Every program in the benchmark runs these kernels.

kernel void increment(global uint* x) { x[get_global_id(0)] += 1; }

kernel void add(global const uint* src, global uint* dst, uint amount) {
    size_t i = get_global_id(0);
    dst[i] = src[i] + amount;
}

kernel void approach(global uint* x, uint goal, global uint* unfinished) {
    size_t i = get_global_id(0);
    if (++x[i] < goal && i == 0) *unfinished = 1;
}

// Takes time but hardly any of the device. `gain` is an argument so that the loop cannot be folded.
kernel void spin(global uint* x, uint gain, uint rounds) {
    uint value = x[get_global_id(0)];
    for (uint round = 0; round < rounds; ++round) value = value * gain + 1;
    x[get_global_id(0)] = value;
}

kernel void affine(global float* x) {
    size_t i = get_global_id(0);
    x[i] = 2 * x[i] + 1;
}

kernel void smooth(global const uchar4* src, global uchar4* dst) {
    int x = get_global_id(0), width = get_global_size(0);
    int y = get_global_id(1), height = get_global_size(1);
    int4 sum = 0;
    for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx) {
            sum += convert_int4(src[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)]);
        }
    }
    dst[y * width + x] = convert_uchar4(sum / 9);
}
