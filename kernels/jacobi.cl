// One sweep for diagonal * x[i] - x[i - 1] - x[i + 1] = b[i].
kernel void sweep(global const float* b, float diagonal, global const float* x, global float* next,
                  global float* change) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    float value = (b[i] + (i > 0 ? x[i - 1] : 0) + (i < last ? x[i + 1] : 0)) / diagonal;
    next[i] = value;
    change[i] = fabs(value - x[i]);
}
