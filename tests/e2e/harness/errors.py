"""etcd's errors, as (code, text). Its clients match both exactly."""

from grpc import StatusCode

_INVALID = StatusCode.INVALID_ARGUMENT

EMPTY_KEY = (_INVALID, "etcdserver: key is not provided")
KEY_NOT_FOUND = (_INVALID, "etcdserver: key not found")
TOO_MANY_OPS = (_INVALID, "etcdserver: too many operations in txn request")
DUPLICATE_KEY = (_INVALID, "etcdserver: duplicate key given in txn request")
INVALID_SORT = (_INVALID, "etcdserver: invalid sort option")
TOO_LARGE = (_INVALID, "etcdserver: request is too large")
COMPACTED = (StatusCode.OUT_OF_RANGE, "etcdserver: mvcc: required revision has been compacted")
FUTURE = (StatusCode.OUT_OF_RANGE, "etcdserver: mvcc: required revision is a future revision")
LEASE_NOT_FOUND = (StatusCode.NOT_FOUND, "etcdserver: requested lease not found")
LEASE_EXISTS = (StatusCode.FAILED_PRECONDITION, "etcdserver: lease already exists")
LEASE_TOO_LONG = (StatusCode.OUT_OF_RANGE, "etcdserver: too large lease TTL")
NO_SPACE = (StatusCode.RESOURCE_EXHAUSTED, "etcdserver: mvcc: database space exceeded")
CORRUPT = (StatusCode.DATA_LOSS, "etcdserver: corrupt cluster")
NO_LEADER = (StatusCode.UNAVAILABLE, "etcdserver: no leader")
