// One explicit time step on a plate with insulated edges.
kernel void diffuse(global const float* now, global float* next, float rate) {
    int x = get_global_id(0), width = get_global_size(0);
    int y = get_global_id(1), height = get_global_size(1);
    float here = now[y * width + x];
    float around = now[y * width + max(x - 1, 0)] + now[y * width + min(x + 1, width - 1)] +
                   now[max(y - 1, 0) * width + x] + now[min(y + 1, height - 1) * width + x];
    next[y * width + x] = here + rate * (around - 4 * here);
}
