// c = a * b, where a is rows x inner and b is inner x cols. The pipeline defines TILE.
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void matmul(global const float* a, global const float* b, global float* c, int rows, int inner, int cols) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < inner; start += TILE) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = col < cols && start + y < inner ? b[(start + y) * cols + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && col < cols) c[row * cols + col] = sum;
}
