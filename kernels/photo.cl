// A Gaussian blur along `direction`.
kernel void blur(read_only image2d_t src, sampler_t edge, int2 direction, constant float* weights, int radius,
                 write_only image2d_t dst) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int d = -radius; d <= radius; ++d) sum += weights[radius + d] * read_imagef(src, edge, at + d * direction);
    write_imagef(dst, at, sum);
}

// The length of the brightness gradient.
kernel void sobel(read_only image2d_t src, sampler_t edge, global uchar* strength) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 gradient = 0;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            float brightness = dot(read_imagef(src, edge, at + (int2)(x, y)).xyz, (float3)(0.299f, 0.587f, 0.114f));
            gradient += brightness * (float2)(x * (2 - y * y), y * (2 - x * x));
        }
    }
    strength[at.y * get_global_size(0) + at.x] = convert_uchar_sat_rte(512 * length(gradient));
}

kernel void histogram(global const uchar* values, global uint* counts) {
    atomic_inc(&counts[values[get_global_id(0)]]);
}
