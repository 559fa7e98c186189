file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(watchkv ${sources})
target_include_directories(watchkv PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(watchkv PRIVATE watchkv_admin watchkv_client watchkv_config watchkv_server
                                      absl::strings absl::time Boost::headers CLI11::CLI11 fmt::fmt
                                      gRPC::gpr nlohmann_json::nlohmann_json OpenSSL::Crypto)

# Most of what one thread allocates, another frees, which glibc's allocator does slowly.
# A sanitizer brings its own.
if(NOT WATCHKV_SANITIZE)
  target_link_libraries(watchkv PRIVATE PkgConfig::jemalloc)
endif()
