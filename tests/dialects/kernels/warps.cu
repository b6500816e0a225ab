// Code that counts on 32 lanes.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__device__ int warp_sum(int value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  return value;
}

// The second sum is in one warp alone, and whole warps may have returned.
__global__ void __launch_bounds__(128) block_sums(const int* in, int n, int* sums) {
  __shared__ int parts[4];
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (threadIdx.x < 4) parts[threadIdx.x] = 0;
  __syncthreads();
  if (i / 32 * 32 >= n) return;
  const int part = warp_sum(i < n ? in[i] : 0);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = part;
  __syncthreads();
  if (threadIdx.x < 32) {
    const int whole = warp_sum(threadIdx.x < 4 ? parts[threadIdx.x] : 0);
    if (threadIdx.x == 0) sums[blockIdx.x] = whole;
  }
}

// As sums were written before there were shuffles.
__global__ void __launch_bounds__(64) lockstep_sums(const int* in, int* sums) {
  __shared__ int memory[64];
  memory[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  volatile int* parts = memory;
  for (int distance = 32; distance > 0; distance /= 2) parts[threadIdx.x] += parts[threadIdx.x + distance];
  if (threadIdx.x == 0) sums[blockIdx.x] = parts[0];
}

// A block of 12 by 4 is a warp and a half.
__global__ void exchange(unsigned* out) {
  const unsigned rank = threadIdx.y * blockDim.x + threadIdx.x, mask = rank < 32 ? ~0U : 0xffff;
  out += rank * 8;
  out[0] = __shfl_sync(mask, rank, 13);
  out[1] = __shfl_up_sync(mask, rank, 3, 8);
  out[2] = __shfl_xor_sync(mask, 1ULL * rank << 32, 9) >> 32;
  out[3] = __ballot_sync(mask, rank % 3 == 0);
  out[4] = __any_sync(mask, rank == 31) * 2 + __all_sync(mask, rank > 0);
  out[5] = __match_any_sync(mask, rank / 5);
  out[6] = __reduce_add_sync(mask, rank);
  out[7] = rank % 2 == 0 ? __activemask() : 0;
}

// Warps go round the outer loop different numbers of times, and lanes round the inner one.
__global__ void __launch_bounds__(96) uneven_loops(unsigned* out) {
  unsigned total = 0, last = 0;
  for (unsigned turn = 0; turn <= threadIdx.x / 32; ++turn) {
    unsigned left = threadIdx.x % 7 + turn, mask = __ballot_sync(~0U, left > 0);
    while (left > 0) {
      total += __popc(mask);
      last = mask = __ballot_sync(mask, --left > 0);
    }
    __syncwarp();
  }
  out[threadIdx.x * 2] = total;
  out[threadIdx.x * 2 + 1] = last;
}

__global__ void __launch_bounds__(64) tiles(float* out) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  const float sum = cg::reduce(tile, static_cast<float>(block.thread_rank()), cg::plus<float>());
  cg::sync(block);
  out[block.thread_rank()] = sum + 1000 * tile.meta_group_rank() + 10000 * tile.ballot(block.thread_rank() % 17 == 0);
}

// Threads under `split` shuffle in one branch, and the rest in another.
__global__ void __launch_bounds__(64) two_branches(int split, bool own_masks, int* out) {
  const int thread = threadIdx.x;
  const unsigned low = __ballot_sync(~0U, thread < split);
  if (thread < split)
    out[thread] = __shfl_xor_sync(own_masks ? low : ~0U, thread, 1);
  else
    out[thread] = -__shfl_xor_sync(own_masks ? ~low : ~0U, thread, 2);
}

// Pairs of lanes leave the loop on different turns, and all meet after it.
__global__ void __launch_bounds__(32) meet_after_loop(int* out) {
  const int thread = threadIdx.x;
  int sum = 0;
  for (int turn = 0;; ++turn) {
    sum += __shfl_xor_sync(3U << (thread & 30), 1, 1);
    if (turn == thread / 2) break;
    if (out[turn] < 0) return;
  }
  __syncwarp();
  out[32 + thread] = __shfl_xor_sync(~0U, sum, 2);
}
