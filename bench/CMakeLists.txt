file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(watchkv-bench ${sources})
target_include_directories(watchkv-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(watchkv-bench PRIVATE watchkv_client watchkv_proto PkgConfig::nghttp2
                                            CLI11::CLI11 fmt::fmt
                                            Threads::Threads absl::strings Boost::headers OpenSSL::SSL)
