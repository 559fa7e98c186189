set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Makes the library `target` from the named .proto files, with the given protoc generator.
function(watchkv_generate target suffix flags)
  foreach(name ${ARGN})
    add_custom_command(
      OUTPUT ${generated}/${name}.${suffix}.cc ${generated}/${name}.${suffix}.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${flags} ${name}.proto
              --dependency_out=${generated}/${name}.${suffix}.d
      DEPENDS ${name}.proto
      DEPFILE ${generated}/${name}.${suffix}.d)
    list(APPEND sources ${generated}/${name}.${suffix}.cc)
  endforeach()
  add_library(${target} STATIC ${sources})
  add_custom_target(${target}_sources DEPENDS ${sources})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
endfunction()

set(services etcd/auth etcd/kv etcd/lease etcd/maintenance etcd/watch watchkv/v1/watchkv watchkv/v1/observers
             watchkv/v1/inspect)

watchkv_generate(watchkv_proto pb "--cpp_out=${generated}" ${services} etcd/cluster
                 etcd/accounts etcd/election watchkv/v1/tickets
                 etcd/header etcd/lock etcd/mvcc
                 internal/peer internal/storage standard/health standard/reflection_v1
                 standard/reflection_v1alpha)
target_link_libraries(watchkv_proto PUBLIC protobuf::libprotobuf)
