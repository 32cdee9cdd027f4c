// Labels each point with its nearest centre, and counts the labels that changed.
kernel void assign(global const float2* points, constant float2* centres, int k, global int* labels,
                   global int* changed) {
    size_t i = get_global_id(0);
    int nearest = 0;
    for (int c = 1; c < k; ++c) {
        if (distance(points[i], centres[c]) < distance(points[i], centres[nearest])) nearest = c;
    }
    if (labels[i] != nearest) atomic_inc(changed);
    labels[i] = nearest;
}

// Moves each centre to the mean of its points.
kernel void recentre(global const float2* points, global const int* labels, int n, global float2* centres) {
    int c = get_global_id(0), members = 0;
    float2 sum = 0;
    for (int i = 0; i < n; ++i) {
        if (labels[i] != c) continue;
        sum += points[i];
        ++members;
    }
    if (members > 0) centres[c] = sum / members;
}
