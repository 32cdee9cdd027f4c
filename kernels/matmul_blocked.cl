// c = a * b, as in matmul.cl, with more to tune. A work-group of GROUP_X x GROUP_Y items takes DEPTH columns of a
// and DEPTH rows of b at a time, and each item works out PER_X x PER_Y elements of c.
#define TILE_X (GROUP_X * PER_X)
#define TILE_Y (GROUP_Y * PER_Y)
#define ITEMS (GROUP_X * GROUP_Y)

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void matmul_blocked(global const float* a, global const float* b, global float* c, int rows, int inner, int cols) {
    local float a_tile[TILE_Y][DEPTH], b_tile[DEPTH][TILE_X];
    int x = get_local_id(0), y = get_local_id(1), item = y * GROUP_X + x;
    int left = get_group_id(0) * TILE_X, top = get_group_id(1) * TILE_Y;
    float sums[PER_Y][PER_X] = {{0}};
    for (int start = 0; start < inner; start += DEPTH) {
        for (int i = item; i < TILE_Y * DEPTH; i += ITEMS) {
            int row = top + i / DEPTH, k = start + i % DEPTH;
            a_tile[i / DEPTH][i % DEPTH] = row < rows && k < inner ? a[row * inner + k] : 0;
        }
        for (int i = item; i < DEPTH * TILE_X; i += ITEMS) {
            int k = start + i / TILE_X, col = left + i % TILE_X;
            b_tile[i / TILE_X][i % TILE_X] = k < inner && col < cols ? b[k * cols + col] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; ++k)
            for (int j = 0; j < PER_Y; ++j)
                for (int i = 0; i < PER_X; ++i)
                    sums[j][i] += a_tile[y + j * GROUP_Y][k] * b_tile[k][x + i * GROUP_X];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int j = 0; j < PER_Y; ++j) {
        for (int i = 0; i < PER_X; ++i) {
            int row = top + y + j * GROUP_Y, col = left + x + i * GROUP_X;
            if (row < rows && col < cols) c[row * cols + col] = sums[j][i];
        }
    }
}
