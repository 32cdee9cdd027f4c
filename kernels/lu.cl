// LU factorisation in place, without pivoting. The pipeline defines N and BLOCK.
// The current diagonal block starts at row and column `k`.
#define A(row, col) a[(row) * N + (col)]

// One work-item for each row of the block, all in one work-group.
kernel void factor_block(global float* a, int k) {
    int row = k + get_local_id(0);
    for (int pivot = k; pivot < k + BLOCK; ++pivot) {
        if (row > pivot) {
            A(row, pivot) /= A(pivot, pivot);
            for (int col = pivot + 1; col < k + BLOCK; ++col) A(row, col) -= A(row, pivot) * A(pivot, col);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

// Work-item i solves column i to the right of the block, and row i below it.
kernel void solve_panels(global float* a, int k) {
    int i = get_global_id(0);
    for (int j = k; j < k + BLOCK; ++j) {
        for (int earlier = k; earlier < j; ++earlier) {
            A(j, i) -= A(j, earlier) * A(earlier, i);
            A(i, j) -= A(i, earlier) * A(earlier, j);
        }
        A(i, j) /= A(j, j);
    }
}

kernel void update_rest(global float* a, int k) {
    int col = get_global_id(0), row = get_global_id(1);
    for (int j = k; j < k + BLOCK; ++j) A(row, col) -= A(row, j) * A(j, col);
}

// L has ones on its diagonal, which are not stored.
kernel void multiply_factors(global const float* a, global float* product) {
    int col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int j = 0; j <= min(row, col); ++j) sum += (j == row ? 1 : A(row, j)) * A(j, col);
    product[row * N + col] = sum;
}
