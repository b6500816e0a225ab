find_package(zstd REQUIRED CONFIG)

treadle_library(bundle .)
target_link_libraries(treadle_bundle PRIVATE zstd::libzstd_shared $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
