kernel void add(global float* a, int step, float bump) { a[get_global_id(0) * step] += bump; }
