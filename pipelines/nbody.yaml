# A cloud of bodies at rest falls together. It must gain as much kinetic energy as it loses potential.
clpipe: 1
params: {n: 512, group: 64, ticks: 20, dt: 0.02}
kernels:
  - source: ../kernels/nbody.cl
    defines: {GRAVITY: 2 / n, SOFTENING: 0.01}
buffers:
  bodies: {type: float4, shape: n, init: {random: [0, 1], seed: 1}}
  velocities: {type: float3, shape: n, init: 0}
  kinetic: {type: float, shape: n}
  potential: {like: kinetic}
steps:
  - {run: energies, args: [bodies, velocities, kinetic, potential], global: n}
  - set: {before: sum(potential)}
  - for: tick in range(ticks)
    do:
      - {run: drift, args: [bodies, velocities, dt / 2], global: n}
      - {run: kick, args: [bodies, velocities, dt, local(group)], global: n, local: group}
      - {run: drift, args: [bodies, velocities, dt / 2], global: n}
  - {run: energies, args: [bodies, velocities, kinetic, potential], global: n}
  - set: {gained: sum(kinetic), lost: before - sum(potential)}
  - print: gained ${gained}, lost ${lost}
  - assert: gained > 0 and abs(gained - lost) < 0.01 * lost
