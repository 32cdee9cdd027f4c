typedef struct {
    uint first_edge;
    uchar degree;
} Node;

// Gives `depth` to the unvisited neighbours of the frontier, and collects them in `next`.
kernel void expand(global const Node* nodes, global const uint* edges, global const uint* frontier,
                   int depth, global int* depths, global uint* next, global uint* found) {
    Node node = nodes[frontier[get_global_id(0)]];
    for (uint e = 0; e < node.degree; ++e) {
        uint neighbour = edges[node.first_edge + e];
        if (atomic_cmpxchg(&depths[neighbour], -1, depth) == -1) next[atomic_inc(found)] = neighbour;
    }
}
