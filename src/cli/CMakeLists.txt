add_executable(watchkv main.cc serve.cc)
target_include_directories(watchkv PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(watchkv PRIVATE watchkv_server absl::status absl::time CLI11::CLI11)
