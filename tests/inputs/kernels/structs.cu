struct Job {
  float* values;
  int index;
  float4 add;
};

template <class T, int Factor>
__global__ void scale(Job job, const T* extra) {
  job.values[job.index + threadIdx.x] = job.add.w * Factor + extra[threadIdx.x].z;
}
