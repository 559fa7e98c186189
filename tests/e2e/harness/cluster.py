"""Clusters of real processes on loopback ports."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc import StatusCode

from . import ops
from .cluster_member import Member, patiently
from .cluster_network import Network
from .protos import etcd
from .settings import MIB, wait_until

# With this, a member that misses some tens of MiB can only catch up by checkpoint.
KEEP_NO_LOG = "--snapshot-catchup-bytes=0"
INSTALLED = "installed a checkpoint"
# Call options: end the stream when its member has no leader.
HAS_LEADER = {"metadata": [("hasleader", "true")]}


def together(action, members):
    """Does it to all of them at once."""
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(action, members))


class Cluster:
    """With `proxied`, peers reach each other through `network`, which can cut them apart."""

    def __init__(self, folder, size, flags=(), proxied=False, kind=Member, **member_options):
        self.network = Network() if proxied else None
        self._folder = folder
        self._make = lambda path: kind(path, flags, self.network, **member_options)
        self._numbers = itertools.count()
        # Also those that never joined, or have left.
        self.everyone = []
        self.members = [self.make_member() for _ in range(size)]
        for member in self.members:
            member.founding = [self.initial_cluster(), f"--initial-cluster-token={folder.name}"]

    def make_member(self):
        made = self._make(self._folder / f"m{next(self._numbers)}")
        self.everyone.append(made)
        return made

    def initial_cluster(self):
        return "--initial-cluster=" + ",".join(f"{m.name}={m.peer_url}" for m in self.members)

    @property
    def url(self):
        """All the client URLs, as --endpoints takes them."""
        return ",".join(member.url for member in self.members)

    def awake(self):
        return [member for member in self.members if member.running and not member.paused]

    def others(self, *members):
        return [member for member in self.members if member not in members]

    def start(self):
        """Starts those that are down, and returns once all of them serve."""
        together(lambda member: member.start(), [m for m in self.members if not m.running])
        for member in self.members:
            member.id = member.patient.status().header.member_id
        self.leader()
        return self

    def leader(self, among=None):
        """Waits until these members, or all that are awake, follow one of their number."""
        among = among or self.awake()

        def agreed():
            for member in among:
                member.assert_alive()
            with contextlib.suppress(grpc.RpcError):
                named = {member.client.status().leader for member in among}
                return next((member for member in among if named == {member.id}), None)

        return wait_until(agreed, f"a leader among {among}", interval=0.02)

    def roles(self):
        """Gives the leader, and then the others."""
        leader = self.leader()
        return leader, *self.others(leader)

    def isolate(self, member, close=False):
        """Cuts it off, and gives the leader of the others."""
        self.network.split([member], self.others(member), close)
        return self.leader(self.others(member))

    def move_leader(self, target):
        request = etcd.MoveLeaderRequest(targetID=target.id)

        def move():
            if (leader := self.leader()) is not target:
                leader.client.maintenance.MoveLeader(request)

        while self.leader() is not target:
            patiently(move, also=[StatusCode.FAILED_PRECONDITION])

    def listed(self, through=None):
        """Gives MemberList's entries by id."""
        request = etcd.MemberListRequest(linearizable=True)
        answer = patiently(lambda: (through or self.leader()).client.cluster.MemberList(request))
        return {entry.ID: entry for entry in answer.members}

    def announce(self, member, learner=False, through=None):
        """Makes room for a member, and sets its flags."""
        request = etcd.MemberAddRequest(peerURLs=[member.peer_url], isLearner=learner)

        def add():
            for entry in self.listed(through).values():
                if entry.peerURLs == [member.peer_url]:
                    return entry.ID
            return (through or self.leader()).client.cluster.MemberAdd(request).member.ID

        member.id = patiently(add, also=[StatusCode.FAILED_PRECONDITION])
        return self.expect(member)

    def expect(self, member):
        """Sets the flags of a member for which the cluster has made room."""
        self.members = [*self.members, member]
        member.founding = [self.initial_cluster(), "--initial-cluster-state=existing"]
        return member

    def add(self, learner=False, through=None):
        return self.announce(self.make_member(), learner, through).start()

    def promote(self, member, through=None):
        request = etcd.MemberPromoteRequest(ID=member.id)

        def promote():
            if self.listed(through)[member.id].isLearner:
                (through or self.leader()).client.cluster.MemberPromote(request)

        patiently(promote, also=[StatusCode.FAILED_PRECONDITION])

    def unlist(self, member, through=None):
        """Takes a member out of the cluster, and leaves its process alone."""
        request = etcd.MemberRemoveRequest(ID=member.id)
        self.members = self.others(member)
        through = through or self.awake()[0]

        def remove():
            if member.id in self.listed(through):
                through.client.cluster.MemberRemove(request)

        patiently(remove, also=[StatusCode.FAILED_PRECONDITION, StatusCode.NOT_FOUND])

    def remove(self, member, through=None):
        self.unlist(member, through)
        if member.running:
            member.dismiss()

    def outrun(self, through, mebibytes=64):
        """Fills the log, and changes nothing, so that KEEP_NO_LOG drops what came before."""
        never = etcd.Compare(key=b"~never", target="VERSION", result="LESS", version=0)
        filler = ops.put(b"~never", bytes(MIB))
        for _ in range(mebibytes):
            through.patient.txn(filler, compare=[never])

    def assert_equal_hashes(self):
        """Every member comes to hold the same history."""
        revision = self.leader().patient.revision()

        def hashes():
            behind = [StatusCode.OUT_OF_RANGE]
            found = {m: patiently(lambda: m.client.hash_kv(revision), behind) for m in self.members}
            return len({answer.compact_revision for answer in found.values()}) == 1 and found

        found = {m: answer.hash for m, answer in wait_until(hashes, "one compaction").items()}
        assert len(set(found.values())) == 1, f"the hashes at revision {revision} differ: {found}"

    def close(self):
        """Every member that runs must stop cleanly. pytest shows the logs if the test failed."""
        with contextlib.ExitStack() as cleanup:
            if self.network:
                cleanup.callback(self.network.close)
                self.network.heal()
            for member in self.everyone:
                if logs := sorted(member.folder.glob("*.stderr"), key=lambda p: p.stat().st_mtime):
                    print(f"--- {logs[-1]}", *member.log().splitlines()[-15:], sep="\n")
            together(lambda member: member.close(), self.everyone)
