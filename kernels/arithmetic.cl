kernel void scale(global const int* x, int factor, global int* result) {
    size_t i = get_global_id(0);
    result[i] = factor * x[i];
}

kernel void square(global const int* x, global int* result) {
    size_t i = get_global_id(0);
    result[i] = x[i] * x[i];
}

kernel void subtract(global const int* x, global const int* y, global int* result) {
    size_t i = get_global_id(0);
    result[i] = x[i] - y[i];
}
