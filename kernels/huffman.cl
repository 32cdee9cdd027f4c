kernel void count_symbols(global const uchar* text, global uint* counts) {
    atomic_inc(&counts[text[get_global_id(0)]]);
}

kernel void measure(global const uchar* text, global const uchar* lengths, global uint* bits) {
    size_t i = get_global_id(0);
    bits[i] = lengths[text[i]];
}
