# Structs are declared once, here. The kernel includes "clpipe/structs.h", so padding always agrees.
clpipe: 1
params: {n: 4096, ticks: 50, dt: 0.01, wind: 3, gravity: 9.8}
let:
  time: ticks * dt
  fall: time * (time + dt) / 2  # the distance that a unit acceleration adds
structs:
  Particle: {mass: float, pos: float3, vel: float3, age: ushort}
  Weather: {wind: float, gravity: float}
kernels: [../kernels/particles.cl]
buffers:
  start:
    type: Particle
    shape: n
    init:
      fields:
        mass: {random: [1, 2], seed: 1}
        vel: {normal: [0, 1], seed: 2}
  now: {like: start, init: start}
steps:
  - for: tick in range(ticks)
    do:
      - run: advance
        args:
          particles: now
          weather: {wind: wind, gravity: gravity}
          dt: dt
        global: n
  - expect: now
    equals:
      fields:
        mass: i -> start[i].mass
        pos: i -> time * start[i].vel + fall * float3(wind / start[i].mass, 0, -gravity)
        vel: i -> start[i].vel + time * float3(wind / start[i].mass, 0, -gravity)
        age: ticks
    abs: 1e-4
