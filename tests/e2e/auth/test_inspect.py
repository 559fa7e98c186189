"""What one user can learn of others from the Inspect service."""

from delivery.sync import Session
from harness import ops
from harness.auth import READ, under
from harness.model import tree


def test_a_user_is_shown_no_unreadable_key_and_no_other_user(accounts):
    alice = accounts.user("alice", under(b"/alice/"), under(b"/shared/"))
    eve = accounts.user("eve", under(b"/eve/"), under(b"/shared/", READ))
    kept = [
        Session(alice, tree(b"/shared/a")).synced(),
        Session(alice, tree(b"/shared/b"), tree(b"/alice/secret")).synced(),
        Session(eve, tree(b"/eve/e")).synced(),
    ]
    accounts.root.watch_stream().attach(b"/", b"0")
    puts = [alice.kv.Put.future(ops.put(key).request_put) for key in (b"/shared/a", b"/alice/secret")]
    for session in kept[:2]:
        session.event()

    def watchers(client, **options):
        rows = client.watchers(**options).watchers
        return sorted((row.selectors[0].tree.path, row.user, bool(row.address)) for row in rows)

    def sessions(client):
        rows = client.sessions().sessions
        return sorted((row.selectors[0].tree.path, row.user, row.held_changes) for row in rows)

    assert watchers(eve) == [(b"/eve/e", "eve", True), (b"/shared/a", "", False)]
    assert sessions(eve) == [(b"/eve/e", "eve", 0), (b"/shared/a", "", 1)]
    assert watchers(eve, key=b"/shared/b") == []
    assert not eve.watchers(limit=2).more and not eve.sessions(limit=2).more
    for reply in eve.watchers(), eve.sessions():
        assert b"alice" not in reply.SerializeToString()
    assert watchers(accounts.root) == [
        (b"", "root", True),
        (b"/eve/e", "eve", True),
        (b"/shared/a", "alice", True),
        (b"/shared/b", "alice", True),
    ]
    assert [user for _, user, _ in sessions(accounts.root)] == ["eve", "alice", "alice"]

    accounts.revoke("eve", under(b"/shared/"))
    assert watchers(eve) == [(b"/eve/e", "eve", True)] and len(sessions(eve)) == 1
    assert not any(put.done() for put in puts)
