find_package(nlohmann_json REQUIRED)

add_executable(watchkv child.cc compact.cc del.cc flags.cc get.cc listing.cc ls.cc main.cc
                       observer.cc observer_run.cc output.cc put.cc reaction.cc serve.cc
                       signals.cc text.cc tree.cc watch.cc)
target_include_directories(watchkv PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(watchkv PRIVATE watchkv_client watchkv_server absl::strings absl::time
                                      Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(flags.cc PROPERTIES
                            COMPILE_DEFINITIONS WATCHKV_VERSION="${PROJECT_VERSION}")
