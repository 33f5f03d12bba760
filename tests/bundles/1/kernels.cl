// Function: main_kernel
__kernel void main_kernel(__global float* restrict A_ptr, __global float* restrict B_ptr);
__kernel void main_kernel(__global float* restrict A_ptr, __global float* restrict B_ptr) {
  B_ptr[(convert_int(get_local_id(0)))] = (A_ptr[(convert_int(get_local_id(0)))] * 3.000000e+00f);
}

