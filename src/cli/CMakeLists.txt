add_executable(watchkv child.cc compact.cc del.cc flags.cc get.cc lease.cc lease_id.cc
                       listing.cc ls.cc main.cc observer.cc observer_run.cc output.cc put.cc
                       reaction.cc serve.cc signals.cc tree.cc watch.cc)
target_sources(watchkv PRIVATE admin.cc data_flags.cc export.cc import.cc import_line.cc
                               import_spool.cc progress_line.cc)
target_sources(watchkv PRIVATE access.cc cluster_flags.cc member.cc status.cc table.cc)
target_link_libraries(watchkv PRIVATE watchkv_admin fmt::fmt gRPC::gpr OpenSSL::Crypto)
target_include_directories(watchkv PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(watchkv PRIVATE watchkv_client watchkv_config watchkv_server absl::strings
                                      absl::time Boost::headers CLI11::CLI11
                                      nlohmann_json::nlohmann_json)
set_source_files_properties(flags.cc PROPERTIES
                            COMPILE_DEFINITIONS WATCHKV_VERSION="${PROJECT_VERSION}")
