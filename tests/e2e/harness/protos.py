"""Message classes for proto/, as `etcd.PutRequest`, `native.Selector` and so on.

protoc's descriptors go into a pool of their own. Generated modules would be called `etcd`,
`standard` and `watchkv`, and would clash with any installed etcd client.
"""

import subprocess
from types import SimpleNamespace

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .settings import ROOT


def _compile():
    folder = ROOT / "proto"
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.proto"))
    command = ["protoc", "--include_imports", "--descriptor_set_out=/dev/stdout", *names]
    output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return descriptor_pb2.FileDescriptorSet.FromString(output).file


_files = _compile()
pool = descriptor_pool.DescriptorPool()
for _file in _files:
    pool.Add(_file)
message_class = message_factory.MessageFactory(pool).GetPrototype


def _package(name):
    classes = {
        message.name: message_class(pool.FindMessageTypeByName(f"{name}.{message.name}"))
        for file in _files
        if file.package == name
        for message in file.message_type
    }
    return SimpleNamespace(**classes)


etcd = _package("etcdserverpb")
mvcc = _package("mvccpb")
lock = _package("v3lockpb")
election = _package("v3electionpb")
native = _package("watchkv.v1")
health = _package("grpc.health.v1")
reflection = _package("grpc.reflection.v1")
