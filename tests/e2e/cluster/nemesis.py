"""Seeded faults. The seed fixes their order and their victims' roles, but not the timing."""

import collections
import random
import time

from harness.cluster import together
from harness.cluster_member import ELECTION_MS
from harness.protos import etcd

_ELECTION = ELECTION_MS / 1000


class Nemesis:
    """Deals each fault once, alone. For a longer run it goes on, and overlaps them."""

    # After one of these, alone, the rest of the cluster must go on taking writes.
    SURVIVABLE = (
        "kill_leader",
        "pause_leader",
        "stop_leader",
        "split",
        "mute_leader",
        "deafen_leader",
    )
    # Only longer runs have time for these.
    RARER = (
        "kill_followers",
        "pause_followers",
        "cut_one_link",
        "deafen_follower",
        "mute_follower",
    )
    FATAL = ("kill_everyone", "cut_at_random")
    # These see to their own ends.
    CHORES = ("move_leader", "replace_member", "leave_behind")

    def __init__(self, cluster, workload, seed):
        self._cluster, self._network = cluster, cluster.network
        self._workload = workload
        self._random = random.Random(f"{seed} {len(cluster.members)}")
        self._overlap = False
        self.dealt = collections.Counter()

    def run(self, seconds):
        deadline = time.monotonic() + seconds
        first = [*self.SURVIVABLE, "kill_everyone", *self.CHORES]
        for name in self._random.sample(first, len(first)):
            self._episode(name)
        self._overlap = True
        while time.monotonic() < deadline:
            deck = self.SURVIVABLE + self.RARER + self.FATAL + self.CHORES * 2
            self._episode(self._random.choice(deck))

    def _episode(self, name):
        self._leader = self._cluster.leader()
        if name in self.CHORES:
            self._deal(name)
        else:
            self._strike(name)
        if not self._overlap or self._random.random() < 0.5:
            self._workload.await_progress()

    def _deal(self, name):
        self.dealt[name] += 1
        # pytest shows this if the test fails.
        print(f"{time.strftime('%T', time.gmtime())} {name}; {self._leader} led")
        getattr(self, name)()

    def _strike(self, name, alone=True):
        self._deal(name)
        if self._overlap and self._random.random() < 0.4:
            time.sleep(self._random.random() * 2 * _ELECTION)
            self._deal(self._random.choice(self.SURVIVABLE + self.RARER + self.FATAL))
        elif alone and name not in self.FATAL:
            self._workload.await_progress()
        if self._overlap:
            time.sleep(self._random.random() * 3 * _ELECTION)
        self._heal()

    def _heal(self):
        for member in self._cluster.members:
            if member.paused:
                member.resume()
                time.sleep(self._random.random() * _ELECTION / 5)
        self._network.heal()
        together(lambda member: member.start(), [m for m in self._cluster.members if not m.running])

    def _followers(self):
        followers = self._cluster.others(self._leader)
        return self._random.sample(followers, len(followers))

    def _minority(self, with_leader):
        count = (len(self._cluster.members) - 1) // 2
        return ([self._leader] * with_leader + self._followers())[:count]

    def _close(self):
        return self._random.random() < 0.4

    def _kill(self, members):
        together(lambda member: member.kill(), [member for member in members if member.running])

    def _pause(self, members):
        for member in members:
            if member.running:
                member.pause()

    def kill_leader(self):
        self._kill(self._minority(with_leader=True))

    def kill_followers(self):
        self._kill(self._minority(with_leader=False))

    def kill_everyone(self):
        self._kill(self._cluster.members)

    def stop_leader(self):
        if self._leader.running:
            self._leader.stop()

    def pause_leader(self):
        self._pause([self._leader])
        # Then it wakes to its clients before it can hear of its successor.
        if not self._overlap or self._random.random() < 0.5:
            self._network.cut(self._followers(), [self._leader])

    def pause_followers(self):
        self._pause(self._minority(with_leader=False))

    def split(self):
        few = self._minority(with_leader=not self._overlap or self._random.random() < 0.7)
        self._network.split(few, self._cluster.others(*few), self._close())
        if not self._overlap:
            self._workload.await_refusal()

    def mute_leader(self):
        self._network.cut([self._leader], self._followers(), self._close())

    def deafen_leader(self):
        self._network.cut(self._followers(), [self._leader], self._close())

    def mute_follower(self):
        self._network.cut(self._followers()[:1], self._cluster.members, self._close())

    def deafen_follower(self):
        self._network.cut(self._cluster.members, self._followers()[:1], self._close())

    def cut_one_link(self):
        self._network.split([self._leader], self._followers()[:1], self._close())

    def cut_at_random(self):
        for sender in self._cluster.members:
            receivers = [m for m in self._cluster.members if self._random.random() < 0.4]
            self._network.cut([sender], receivers, self._close())

    def move_leader(self):
        for target in self._followers()[:2]:
            self._cluster.move_leader(target)

    def leave_behind(self):
        """A follower, with its clients still connected, misses more log than is kept."""
        behind = self._followers()[:1]
        self._network.split(behind, self._cluster.others(*behind), close=True)
        self._cluster.outrun(self._leader)
        self._heal()
        if self._overlap:
            self._interrupt(after=self._random.random() * _ELECTION)
        else:
            behind[0].patient.revision()

    def replace_member(self):
        cluster, learner = self._cluster, not self._overlap or self._random.random() < 0.7
        leaving = self._random.choice([self._leader, *self._followers()[:1]])
        new = cluster.make_member()
        add = etcd.MemberAddRequest(peerURLs=[new.peer_url], isLearner=True)
        if learner:
            self._race(lambda stub: stub.MemberAdd.future(add))
        cluster.announce(new, learner).start()
        self._race(lambda stub: stub.MemberPromote.future(etcd.MemberPromoteRequest(ID=new.id)))
        cluster.promote(new)
        new.patient.revision()
        # From here on it may end by itself, so no fault may pick it.
        cluster.members = cluster.others(leaving)
        remove = etcd.MemberRemoveRequest(ID=leaving.id)
        self._race(lambda stub: stub.MemberRemove.future(remove))
        cluster.remove(leaving)

    def _race(self, ask):
        """Asks for a change of membership just before a fault. The caller then sees it through."""
        if self._overlap and self._random.random() < 0.5:
            call = ask(self._random.choice(self._cluster.members).client.cluster)
            self._interrupt(after=self._random.random() * 0.01)
            call.exception()

    def _interrupt(self, after):
        if self._leader not in self._cluster.members:
            self._leader = self._random.choice(self._cluster.members)
        time.sleep(after)
        self._strike(self._random.choice(self.SURVIVABLE + self.RARER + self.FATAL), alone=False)
