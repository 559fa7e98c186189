"""Who may be a peer: the wrong cluster, a removed member, a lost disk, and mutual TLS."""

import contextlib
import dataclasses
import shutil
import socket
import ssl

import pytest
from harness import errors
from harness.certificates import Authority
from harness.client import refused
from harness.cluster import INSTALLED, KEEP_NO_LOG
from harness.settings import TIMEOUT


def test_a_member_of_another_cluster_is_refused(make_cluster):
    cluster = make_cluster(3)
    stranger = cluster.members.pop()
    stranger.founding[-1] = "--initial-cluster-token=another"
    leader = cluster.start().leader()
    leader.patient.put(b"k", b"ours")
    assert stranger.launch().await_exit() == 1
    assert "another cluster" in stranger.log() and "--initial-cluster-token" in stranger.log()
    assert leader.patient.get(b"k") == b"ours"


def test_a_member_that_nobody_added_is_refused(make_cluster):
    cluster = make_cluster(1).start()
    uninvited = cluster.expect(cluster.make_member())
    cluster.members.pop()
    assert uninvited.launch().await_exit() == 1
    assert "member add" in uninvited.log()
    assert len(cluster.listed()) == 1


@pytest.mark.parametrize("was", ["running", "down"])
def test_a_removed_member_is_told_so(make_cluster, was):
    cluster = make_cluster(3).start()
    _, removed, _ = cluster.roles()
    if was == "down":
        removed.kill()
    cluster.unlist(removed)
    if was == "running":
        assert removed.await_log("removed")
        removed.await_exit()
    assert removed.launch().await_exit() == 1
    assert "removed" in removed.log() and "member add" in removed.log()
    assert cluster.leader().patient.put(b"k") and len(cluster.listed()) == 2


@pytest.mark.parametrize("state", ["new", "existing"])
def test_a_member_that_lost_its_disk_is_refused_and_can_be_replaced(make_cluster, state):
    cluster = make_cluster(3).start()
    leader, amnesiac, _ = cluster.roles()
    amnesiac.patient.put(b"k", b"v")
    amnesiac.kill()
    shutil.rmtree(amnesiac.data_dir)
    amnesiac.founding.append(f"--initial-cluster-state={state}")
    # A founder makes a store before it is refused, which must not get it in the second time.
    for _ in range(2 if state == "new" else 1):
        assert amnesiac.launch().await_exit() == 1
        assert "member remove" in amnesiac.log() and "member add" in amnesiac.log()

    old_id = amnesiac.id
    cluster.remove(amnesiac)
    shutil.rmtree(amnesiac.data_dir, ignore_errors=True)
    assert cluster.announce(amnesiac).start().patient.get(b"k") == b"v"
    assert amnesiac.client.status().header.member_id == amnesiac.id != old_id


def test_bytes_that_are_not_the_protocol_do_no_harm(make_cluster):
    cluster = make_cluster(3).start()
    leader = cluster.leader()
    for junk in b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 64, b"\x04\0\0\0junk", b"\0\0\0\x04junk":
        with socket.create_connection(("127.0.0.1", leader.peer_port), TIMEOUT) as connection:
            connection.sendall(junk)
            connection.shutdown(socket.SHUT_WR)
            with contextlib.suppress(ConnectionError):
                while connection.recv(4096):
                    pass
    assert leader.patient.put(b"k")


def test_peers_show_each_other_certificates(make_cluster, tmp_path):
    authority, rogue = Authority(tmp_path, "ours"), Authority(tmp_path, "rogue")
    cluster = make_cluster(3, KEEP_NO_LOG, scheme="https")
    for member in cluster.members:
        member.flags += authority.peer(member.name).peer_flags()
    leader, follower, behind = cluster.start().roles()
    behind.kill()
    follower.patient.put(b"secret", b"v")
    cluster.outrun(follower)

    # It trusts the others, but they do not trust it.
    true_flags = behind.flags
    behind.flags = dataclasses.replace(rogue.peer(), ca=authority.cert).peer_flags()
    behind.start().await_log("cannot reach.*TLS")
    with refused(*errors.NO_LEADER):
        behind.client.get(b"secret")
    assert behind.client.get(b"secret", serializable=True) is None
    behind.stop()
    behind.flags = true_flags
    assert behind.start().patient.get(b"secret") == b"v"
    behind.await_log(INSTALLED)

    for identity in None, rogue.peer():
        raw = socket.create_connection(("127.0.0.1", leader.peer_port), TIMEOUT)
        context = authority.ssl_context(identity)
        with pytest.raises(ssl.SSLError, match="alert"):
            with context.wrap_socket(raw, server_hostname="127.0.0.1") as connection:
                # In TLS 1.3 the verdict on a client's certificate comes after its handshake.
                connection.recv(1)

    newcomer = cluster.announce(cluster.make_member(), learner=True)
    newcomer.flags = authority.peer().peer_flags()
    assert newcomer.start().patient.get(b"secret") == b"v"
