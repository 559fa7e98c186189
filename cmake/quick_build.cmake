# What shortens a build of everything, which takes each target as one translation unit.
if(NOT CMAKE_UNITY_BUILD)
  return()
endif()

# protoc gives every file the same static names.
set_target_properties(watchkv_proto PROPERTIES UNITY_BUILD OFF)

if(NOT BUILD_TESTING)
  return()
endif()

# These would take longer to optimize than they run. The linker may pick their copy of a template
# for the whole program, so nothing of the server that users get is among them.
set(unoptimized watchkv_unit_test watchkv_client_test watchkv_fuzz_test)
if(WATCHKV_SANITIZE AND NOT WATCHKV_FUZZ)
  list(APPEND unoptimized watchkv watchkv_config)
endif()
foreach(target ${unoptimized})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

if(WATCHKV_SANITIZE)
  set_target_properties(watchkv-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
