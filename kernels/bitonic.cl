// T, the type of the numbers, comes from `defines`.

// Each work-item orders one pair within a block of 2 * `gap` keys. The first step of a merge pairs them from
// the block's two ends, so every run rises. A key past the end then counts as the largest, and never moves.
kernel void order_pairs(global T* keys, uint count, uint gap, int from_ends) {
    uint pair = get_global_id(0);
    uint first = 2 * pair - pair % gap, second = first ^ (from_ends ? 2 * gap - 1 : gap);
    if (second >= count) return;
    T low = keys[second], high = keys[first];
    if (low < high) {
        keys[first] = low;
        keys[second] = high;
    }
}
