# static/watchkv, which scripts/package ships: the objects of watchkv, linked once more with the
# archives of Debian 12. Only the C library stays shared, since names are resolved through it.
add_executable(watchkv_static EXCLUDE_FROM_ALL packaging/fmt_archive.cc $<TARGET_OBJECTS:watchkv>)
set_target_properties(watchkv_static PROPERTIES OUTPUT_NAME watchkv UNITY_BUILD OFF
                                                RUNTIME_OUTPUT_DIRECTORY static)

# By file, since their targets would bring the shared libraries along.
get_property(rooms GLOBAL PROPERTY WATCHKV_ROOMS)
set(ours ${rooms} watchkv_client watchkv_console watchkv_proto)
add_dependencies(watchkv_static ${ours})
list(TRANSFORM ours REPLACE ".+" "$<TARGET_FILE:\\0>")

# rocksdb.pc leaves out what RocksDB needs.
pkg_check_modules(archives QUIET grpc++ protobuf rocksdb libnghttp2 libxxhash yaml-cpp libcrypt)
set(theirs ${archives_STATIC_LIBRARIES} snappy gflags bz2 lz4 zstd jemalloc_pic)
list(REMOVE_DUPLICATES theirs)
list(REMOVE_ITEM theirs dl m pthread rt)
list(TRANSFORM theirs REPLACE ".+" "-l:lib\\0.a")

target_link_libraries(watchkv_static PRIVATE -Wl,--start-group ${ours} ${RAFT_LIBRARY} ${theirs}
                                             -Wl,--end-group)
# The map tells scripts/lib/notices.sh what went in.
target_link_options(watchkv_static PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--gc-sections,-z,now,-Map=${PROJECT_BINARY_DIR}/static/watchkv.map)
