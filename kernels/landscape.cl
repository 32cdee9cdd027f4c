// How much of a pixel lies inside a shape, from its distance to the outline in pixels.
float coverage(float pixels_inside) { return clamp(pixels_inside + 0.5f, 0.0f, 1.0f); }

float ridge_height(float x, int ridge, float seed) {
    float phase = 2.4f * ridge + seed;
    return 0.52f + 0.11f * ridge + 0.06f * sin(5 * x + phase) + 0.025f * sin(13 * x + 3 * phase) +
           0.008f * sin(37 * x + 5 * phase);
}

// A sky, a sun and four ridges that fade into the haze. Places are in picture heights from the top left.
kernel void landscape(write_only image2d_t picture, float3 zenith, float3 haze, float3 land, float2 sun,
                      float seed) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float pixels = get_global_size(1);
    float2 p = convert_float2(at) / pixels;
    float3 colour = mix(zenith, haze, smoothstep(0.0f, 0.6f, p.y));
    float from_sun = distance(p, sun);
    float light = max(coverage((0.09f - from_sun) * pixels), 0.6f * exp(-6 * from_sun));
    colour = mix(colour, (float3)(1, 0.97f, 0.85f), light);
    for (int ridge = 0; ridge < 4; ++ridge) {
        float3 shade = mix(haze, land, 0.4f + 0.2f * ridge);
        colour = mix(colour, shade, coverage((p.y - ridge_height(p.x, ridge, seed)) * pixels));
    }
    write_imagef(picture, at, (float4)(colour, 1));
}
