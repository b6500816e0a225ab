// The families of cases.
#pragma once

#include <filesystem>
#include <string_view>

#include "measure.hpp"

namespace treadle::bench {

/// A case that is ready to run on any device.
using Case = std::function<std::vector<Row>(const Device&)>;

/// Each gives the case called `name`, or nothing if its family has none.
Case choice_case(const std::string& name);
Case gemm_case(const std::string& name);
Case host_data_case(const std::string& name);
Case launch_case(const std::string& name);
Case memory_case(const std::string& name);
Case process_case(const std::string& name);
Case user_case(const std::string& name);

/// The folder that holds this program.
std::filesystem::path program_folder();

/// Runs a program with `setting` ahead of this one's environment, and its output discarded. Throws if it fails.
void run_program(std::vector<std::string> command, std::string setting);

/// Has each peer that loads for the device add its contenders.
void add_peers(const Device& device, GemmTask& task, Contenders& contenders);
void add_peers(const Device& device, UserTask& task, Contenders& contenders);
void add_peers(const Device& device, LaunchTask& task, Contenders& contenders);

}  // namespace treadle::bench
