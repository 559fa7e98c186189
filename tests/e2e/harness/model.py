"""What watchkv.v1 promises, in the plainest Python. It shares no logic with the server."""

import bisect
import re

from .protos import mvcc, native


def tree(path, **depth):
    return native.Selector(tree={"path": path, **depth})


EVERYTHING = native.Selector(prefix=b"")


def _glob_matches(patterns, segments):
    if not patterns:
        return not segments
    first, *rest = patterns
    if first == b"**":
        return any(_glob_matches(rest, segments[n:]) for n in range(len(segments) + 1))
    tokens = re.findall(rb"\\.|.", first, re.DOTALL)
    regex = b"".join(b".*" if token == b"*" else re.escape(token[-1:]) for token in tokens)
    return bool(
        segments
        and re.fullmatch(regex, segments[0], re.DOTALL)
        and _glob_matches(rest, segments[1:])
    )


def selects(selector, key):
    match selector.WhichOneof("kind"):
        case "key":
            return key == selector.key
        case "prefix":
            return key.startswith(selector.prefix)
        case "range":
            end = selector.range.end
            return selector.range.begin <= key and (not end or key < end)
        case "glob":
            return _glob_matches(selector.glob.split(b"/"), key.split(b"/"))
        case "tree":
            root, segments = selector.tree.path.removesuffix(b"/").split(b"/"), key.split(b"/")
            too_deep = len(segments) - len(root) > selector.tree.depth
            return segments[: len(root)] == root and not (
                selector.tree.HasField("depth") and too_deep
            )


def selected_by(request, key):
    return any(selects(selector, key) for selector in request.selectors)


def _without_value(kv):
    copy = mvcc.KeyValue()
    copy.CopyFrom(kv)
    copy.ClearField("value")
    return copy


def as_event(request, kv, previous):
    """Gives what a watch is sent for a change to a key that it selects, or None."""
    is_put = kv.version > 0
    if request.filter == (request.DELETES_ONLY if is_put else request.PUTS_ONLY):
        return None
    if request.skip_unchanged and is_put and previous and previous.value == kv.value:
        return None
    if request.keys_only:
        kv, previous = _without_value(kv), previous and _without_value(previous)
    previous = previous if request.prev_kv else None
    return native.Event(type="PUT" if is_put else "DELETE", kv=kv, prev_kv=previous)


class Model:
    """A store, as the list of all its changes."""

    def __init__(self):
        self.revision = 1
        self.current = {}
        self._changes = []

    def commit(self, writes):
        """Makes a revision of (key, value) pairs, in which a value of None deletes."""
        self.revision += bool(writes)
        for key, value in writes:
            previous = self.current.pop(key, None)
            kv = mvcc.KeyValue(key=key, mod_revision=self.revision)
            if value is not None:
                kv.value = value
                kv.version = previous.version + 1 if previous else 1
                kv.create_revision = previous.create_revision if previous else self.revision
                self.current[key] = kv
            self._changes.append((kv, previous))

    def between(self, first, last):
        """Gives the changes of these revisions, both included, as (kv, previous kv or None)."""

        def place(revision):
            return bisect.bisect_left(self._changes, revision, key=lambda c: c[0].mod_revision)

        return self._changes[place(first) : place(last + 1)]

    def state_at(self, revision):
        latest = {kv.key: kv for kv, _ in self._changes if kv.mod_revision <= revision}
        return {key: kv for key, kv in sorted(latest.items()) if kv.version}

    def snapshot(self, request, revision):
        return [
            native.Event(kv=_without_value(kv) if request.keys_only else kv)
            for key, kv in self.state_at(revision).items()
            if selected_by(request, key)
        ]

    def changes(self, request, first):
        """Gives the events that the watch gets from revision `first` on."""
        keys = {kv.key for kv, _ in self._changes}
        selected = {key for key in keys if selected_by(request, key)}
        changes = self.between(first, self.revision)
        events = (as_event(request, kv, previous) for kv, previous in changes if kv.key in selected)
        return [event for event in events if event]

    def list(self, path, revision, keys_only):
        folder = path.removesuffix(b"/") + b"/" if path else b""
        entries, response = {}, native.ListResponse()
        # Keys come in order, so an entry takes the place of the first key that belongs to it.
        for key, kv in self.state_at(revision).items():
            if key.startswith(folder):
                name, slash, _ = key[len(folder) :].partition(b"/")
                if name not in entries:
                    entries[name] = response.entries.add(name=name)
                entry = entries[name]
                if slash:
                    entry.has_children = True
                else:
                    entry.kv.CopyFrom(_without_value(kv) if keys_only else kv)
        return [*entries.values()]
