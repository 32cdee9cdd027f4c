#include "clpipe/structs.h"

kernel void advance(global Particle* particles, Weather weather, float dt) {
    global Particle* p = &particles[get_global_id(0)];
    p->vel += dt * (float3)(weather.wind / p->mass, 0, -weather.gravity);
    p->pos += dt * p->vel;
    p->age += 1;
}
