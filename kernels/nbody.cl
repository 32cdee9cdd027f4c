// A body is its position and, in w, its mass. The pipeline defines GRAVITY and SOFTENING.
float inverse_distance(float3 apart) { return rsqrt(dot(apart, apart) + (float)SOFTENING); }

kernel void drift(global float4* bodies, global const float3* velocities, float dt) {
    size_t i = get_global_id(0);
    bodies[i] += (float4)(dt * velocities[i], 0);
}

// A work-group shares each tile of bodies through local memory.
kernel void kick(global const float4* bodies, global float3* velocities, float dt, local float4* tile) {
    uint i = get_global_id(0), lane = get_local_id(0), size = get_local_size(0);
    float3 here = bodies[i].xyz, pull = 0;
    for (uint start = 0; start < get_global_size(0); start += size) {
        tile[lane] = bodies[start + lane];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint j = 0; j < size; ++j) {
            float3 apart = tile[j].xyz - here;
            float closeness = inverse_distance(apart);
            pull += tile[j].w * closeness * closeness * closeness * apart;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    velocities[i] += dt * (float)GRAVITY * pull;
}

kernel void energies(global const float4* bodies, global const float3* velocities, global float* kinetic,
                     global float* potential) {
    uint i = get_global_id(0);
    float well = 0;
    for (uint j = 0; j < get_global_size(0); ++j) {
        if (j != i) well += bodies[j].w * inverse_distance(bodies[j].xyz - bodies[i].xyz);
    }
    kinetic[i] = bodies[i].w * dot(velocities[i], velocities[i]) / 2;
    potential[i] = -(float)GRAVITY * bodies[i].w * well / 2;
}
