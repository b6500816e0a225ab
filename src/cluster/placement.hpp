// Which of Ray's resources a pool's workers ask for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <treadle/cluster/worker_pool.hpp>
#include <treadle/device_info.hpp>

namespace treadle::remote {

/// Amounts by Ray's names: "CPU", "GPU", "memory" and those that a node adds.
using Resources = std::map<std::string, double>;

/// The resource that a node has one of to say that each of its GPUs has so many bytes.
std::string gpu_size_resource(size_t bytes);

/// What each worker asks for, given what each node has in all. Throws `Unsupported` if the nodes cannot hold them.
std::vector<Resources> place_workers(std::vector<Resources> nodes, const WorkerOptions& options);

/// This machine's GPUs, as Ray counts them: those of `backend`, or else of the first back end that has any.
std::vector<DeviceInfo> local_gpus(const std::string& backend = {});

}  // namespace treadle::remote
