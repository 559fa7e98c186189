cmake_minimum_required(VERSION 3.25)

set(version_header ${CMAKE_CURRENT_SOURCE_DIR}/src/base/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} release REGEX "kRelease")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" release "${release}")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug")
project(watchkv VERSION ${release} LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(WATCHKV_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
if(WATCHKV_SANITIZE)
  add_compile_options(-fsanitize=${WATCHKV_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WATCHKV_SANITIZE})
  # The instrumentation misleads this warning. The release build keeps it.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
if(WATCHKV_SANITIZE STREQUAL "thread")
  # Asio has fences, which ThreadSanitizer cannot see; it also locks, which it can.
  add_compile_options(-Wno-tsan)
endif()
option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
option(WATCHKV_FUZZ "Make a libFuzzer program of each target in tests/fuzz" OFF)

include(cmake/dependencies.cmake)
add_subdirectory(proto)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# clang holds libstdc++ 12's own std::stable_sort against whoever calls it.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(CMAKE_UNITY_BUILD)
  # g++ takes an included source file for a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

# A room is a folder under src/ and a static library. USES names what its headers expose;
# HIDES names what only its sources may mention.
function(watchkv_room name)
  cmake_parse_arguments(ROOM "" "" "USES;HIDES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  add_library(watchkv_${name} STATIC ${sources})
  target_include_directories(watchkv_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(watchkv_${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_HIDES})
  set_property(GLOBAL APPEND PROPERTY WATCHKV_ROOMS watchkv_${name})
endfunction()

watchkv_room(base USES absl::statusor absl::any_invocable absl::function_ref absl::strings
                       absl::btree absl::flat_hash_map absl::inlined_vector Threads::Threads
                       protobuf::libprotobuf
                  HIDES spdlog::spdlog_header_only Boost::headers nlohmann_json::nlohmann_json)
watchkv_room(net USES watchkv_base
                 HIDES Boost::headers PkgConfig::nghttp2 OpenSSL::SSL ZLIB::ZLIB fmt::fmt)
watchkv_room(disk USES watchkv_base
                  HIDES RocksDB::rocksdb-shared PkgConfig::xxhash ZLIB::ZLIB Boost::headers fmt::fmt)
watchkv_room(store USES watchkv_disk HIDES watchkv_proto Boost::headers)
watchkv_room(match USES watchkv_base)
watchkv_room(state USES watchkv_store watchkv_match watchkv_proto
                   HIDES ZLIB::ZLIB OpenSSL::Crypto crypt)
watchkv_room(replication USES watchkv_disk watchkv_net watchkv_proto
                         HIDES raft PkgConfig::xxhash Boost::headers fmt::fmt)
watchkv_room(watch USES watchkv_store watchkv_match watchkv_net)
watchkv_room(node USES watchkv_state watchkv_replication HIDES PkgConfig::xxhash fmt::fmt)
watchkv_room(observe USES watchkv_node HIDES fmt::fmt)
watchkv_room(backup USES watchkv_state HIDES OpenSSL::Crypto fmt::fmt)
watchkv_room(admin USES watchkv_base watchkv_client
                   HIDES watchkv_backup watchkv_node gRPC::grpc++ absl::time fmt::fmt)
watchkv_room(api USES watchkv_observe watchkv_watch
                 HIDES watchkv_backup OpenSSL::Crypto absl::random_random fmt::fmt)
watchkv_room(metrics USES watchkv_api HIDES fmt::fmt)
add_subdirectory(src/console)
watchkv_room(http USES watchkv_metrics
                  HIDES watchkv_console absl::time fmt::fmt nlohmann_json::nlohmann_json)
watchkv_room(server USES watchkv_base HIDES watchkv_http fmt::fmt)
watchkv_room(config USES watchkv_base
                    HIDES watchkv_api yaml-cpp nlohmann_json::nlohmann_json fmt::fmt)

add_subdirectory(src/client)
add_subdirectory(src/cli)
if(BUILD_TESTING)
  foreach(folder examples bench tests)
    add_subdirectory(${folder})
  endforeach()
endif()

include(cmake/quick_build.cmake)
include(cmake/static_binary.cmake)
include(cmake/install.cmake)
