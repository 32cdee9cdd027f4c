// Each work-item orders one pair of keys `gap` apart. Runs of `span` keys rise and fall in turn.
kernel void order_pairs(global uint* keys, uint span, uint gap) {
    uint pair = get_global_id(0);
    uint first = 2 * pair - pair % gap, second = first + gap;
    uint low = min(keys[first], keys[second]), high = max(keys[first], keys[second]);
    bool rising = (first & span) == 0;
    keys[first] = rising ? low : high;
    keys[second] = rising ? high : low;
}
