add_library(watchkv_client STATIC
  channel.cc client.cc cluster_calls.cc completer.cc connection.cc connector.cc endpoint.cc
  inspect_calls.cc intervals.cc lease_calls.cc lease_handle.cc login.cc mirror.cc observer.cc
  session.cc tls.cc txn.cc watch.cc watch_wire.cc watcher.cc wire_decode.cc wire_encode.cc
  worker.cc)
target_include_directories(watchkv_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                          PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_features(watchkv_client INTERFACE cxx_std_20)
target_link_libraries(watchkv_client PUBLIC absl::statusor
                                     PRIVATE watchkv_proto gRPC::grpc++ absl::strings OpenSSL::SSL
                                             Threads::Threads $<BUILD_INTERFACE:Boost::headers>)
add_library(watchkv::client ALIAS watchkv_client)

if(NOT BUILD_TESTING)
  return()
endif()
find_package(GTest REQUIRED)
add_executable(watchkv_client_test client_test.cc lease_test.cc mirror_test.cc observer_test.cc
                                   test_server.cc watch_modes_test.cc)
target_include_directories(watchkv_client_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(watchkv_client_test PRIVATE WATCHKV_BINARY="$<TARGET_FILE:watchkv>")
target_link_libraries(watchkv_client_test PRIVATE watchkv_client GTest::gtest_main)
add_dependencies(watchkv_client_test watchkv)
