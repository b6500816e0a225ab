void f(int* x) {
  x[threadIdx.x] = 1;  // error: 'threadIdx' is CUDA's; write treadle::thread_id()
}
