foreach(name cache inverted_index live_config)
  add_executable(example_${name} ${name}.cc)
  target_link_libraries(example_${name} PRIVATE watchkv::client absl::strings)
endforeach()
