find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(watchkv_unit_test ${sources})
target_link_libraries(watchkv_unit_test PRIVATE watchkv_node watchkv_watch GTest::gtest_main)
