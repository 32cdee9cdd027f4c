// Kernels as one first writes them: sums are kept in global memory, and no pointer is `restrict`.

kernel void product(global float* c, global float* a, global float* b, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    for (int k = 0; k < n; ++k) c[row * n + column] += a[row * n + k] * b[k * n + column];
}

// Each row of `a` times each other.
kernel void gram(global float* c, global float* a, global float* b, int n) {
    int other = get_global_id(0), row = get_global_id(1);
    for (int k = 0; k < n; ++k) c[row * n + other] += a[row * n + k] * a[other * n + k];
}

kernel void row_norms(global float* c, global float* a, global float* b, int n) {
    int row = get_global_id(0);
    for (int k = 0; k < n; ++k) c[row] += a[row * n + k] * a[row * n + k];
    c[row] = sqrt(c[row]);
}

kernel void column_sums(global float* c, global float* a, global float* b, int n) {
    int column = get_global_id(0);
    for (int k = 0; k < n; ++k) c[column] += a[k * n + column];
}

// Each work-item takes every element that is a whole range further on.
kernel void rotate_rows(global float* c, global float* a, global float* b, int n) {
    for (size_t i = get_global_id(0); i < (size_t)n * n; i += get_global_size(0))
        c[i] = a[i / n * n + (i + i / n) % n];
}

// It has no loop and waits for memory, so there is nothing to gain.
kernel void stencil(global float* c, global float* a, global float* b, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) c[i] = b[i] * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}
