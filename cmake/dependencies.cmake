find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Protobuf REQUIRED MODULE)
find_package(gRPC REQUIRED)
find_package(RocksDB REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# libraft's step API differs between patch releases; src/replication/libraft.h checks the version.
# scripts/setup unpacks the right one here when the system has another.
set(unpacked ${PROJECT_SOURCE_DIR}/build/deps/raft/usr)
find_path(RAFT_INCLUDE_DIR raft.h HINTS ${unpacked}/include REQUIRED)
find_library(RAFT_LIBRARY libraft.a HINTS ${unpacked}/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
add_library(raft STATIC IMPORTED)
set_target_properties(raft PROPERTIES IMPORTED_LOCATION ${RAFT_LIBRARY}
                                      INTERFACE_INCLUDE_DIRECTORIES ${RAFT_INCLUDE_DIR})
