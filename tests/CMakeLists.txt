find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(watchkv_unit_test ${sources})
target_link_libraries(watchkv_unit_test PRIVATE watchkv_node watchkv_watch GTest::gtest_main)

# The tests of power loss and failing disks look for it beside the server.
add_library(watchkv_disk_shim MODULE faults/disk_shim.cc)
set_target_properties(watchkv_disk_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(watchkv_disk_shim PRIVATE -fno-sanitize=all)
target_link_options(watchkv_disk_shim PRIVATE -fno-sanitize=all)

add_subdirectory(fuzz)

file(GLOB sources CONFIGURE_DEPENDS simulation/*.cc)
add_executable(watchkv_simulation_test ${sources})
target_link_libraries(watchkv_simulation_test PRIVATE watchkv_node fmt::fmt GTest::gtest_main)
