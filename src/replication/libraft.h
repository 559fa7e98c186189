// raft.h, made to compile as C++: it defines structs inside the sizeof of its static assertions.
#pragma once
#pragma GCC system_header

#include <cstddef>
#include <cstdint>
#include <cstdio>

#pragma push_macro("static_assert")
#define static_assert(...) static_assert(true)
extern "C" {
#include <raft.h>
}
#pragma pop_macro("static_assert")

static_assert(RAFT_VERSION_NUMBER == 2201,
              "raft_step and who frees what differ between releases: watchkv needs libraft 0.22.1");
