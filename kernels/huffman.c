#include <stdint.h>

enum { symbols = 256 };

// Takes the lightest tree that is left out of the forest, or gives -1.
static int take_lightest(uint64_t* weights, uint64_t* weight) {
    int best = -1;
    for (int i = 0; i < symbols; ++i) {
        if (weights[i] > 0 && (best < 0 || weights[i] < weights[best])) best = i;
    }
    if (best < 0) return -1;
    *weight += weights[best];
    weights[best] = 0;
    return best;
}

// The length of each symbol's code. Joining two trees makes the codes in both one bit longer.
void code_lengths(const uint32_t* counts, uint8_t* lengths) {
    uint64_t weights[symbols];
    int tree_of[symbols];
    for (int i = 0; i < symbols; ++i) {
        weights[i] = counts[i];
        tree_of[i] = i;
        lengths[i] = 0;
    }
    for (;;) {
        uint64_t weight = 0;
        const int first = take_lightest(weights, &weight);
        const int second = take_lightest(weights, &weight);
        if (second < 0) return;
        weights[first] = weight;
        for (int i = 0; i < symbols; ++i) {
            if (tree_of[i] != first && tree_of[i] != second) continue;
            tree_of[i] = first;
            ++lengths[i];
        }
    }
}
