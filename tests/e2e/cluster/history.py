"""What the clients of a fault test asked, and what they were told.

Revisions stand in for a clock. A call's floor is the highest revision that any client had been
shown when the call began, so a linearizable call cannot take effect before it.
"""

import enum
import math
import threading
from dataclasses import dataclass, field

from harness.model import tree
from harness.protos import native

# Sync watchers select the second tree, and the observer the third.
PLAIN, HELD, JOBS = b"/plain/", b"/held/", b"/jobs/"
OBSERVER = native.CreateObserverRequest(name="jobs", selectors=[tree(JOBS)])


def packed(messages):
    """A long run keeps millions of events, and bytes are the smallest way."""
    return [message.SerializeToString() for message in messages]


class Fate(enum.Enum):
    DONE = "it was answered"
    REFUSED = "it must never take effect"
    UNKNOWN = "it may take effect, once"


@dataclass(eq=False, slots=True)
class Write:
    op: object
    # The value of all its puts, which no other write has. A plain delete has none.
    tag: bytes | None
    member: str
    floor: int
    fate: Fate = Fate.UNKNOWN
    no_leader: bool = False
    # From the answer: the store's revision, and whether this write made it.
    revision: int = 0
    changed: bool = False
    answered_at: float = math.inf
    # For an observer's completion: the work, and whether it was refused as stale.
    work: object = None
    stale: bool = False


@dataclass(slots=True)
class Read:
    key: bytes
    end: bytes
    member: str
    floor: int
    revision: int
    kvs: list


@dataclass(slots=True)
class Piece:
    """One response of a watch. `mark` is its promise; with `more`, its last revision may go on."""

    events: list
    mark: int
    more: bool
    member: str


@dataclass
class Stream:
    """A watch of each change after `start`, over any number of calls."""

    name: str
    request: object
    floor: int
    start: int
    snapshot: list | None = None
    pieces: list = field(default_factory=list)


@dataclass
class Batches:
    """A latest-only watch, over any number of calls."""

    name: str
    request: object
    floor: int
    batches: list


@dataclass
class Attachment:
    """A sync session. Times are this machine's monotonic seconds."""

    asked_at: float
    # The latest that any answer said it would last.
    promised_until: float
    stream: Stream | None = None
    # When its client first asked to end it, and first heard that it was over.
    let_go_at: float = math.inf
    over_at: float = math.inf
    # By (revision, key): when the event was handled, and the store's revision then, if known.
    handled: dict = field(default_factory=dict)

    @property
    def binding_until(self):
        return min(self.promised_until, self.let_go_at)


@dataclass
class History:
    # Every change to the store, from watches that did nothing but replay it.
    changes: list = field(default_factory=list)
    writes: list = field(default_factory=list)
    reads: list = field(default_factory=list)
    streams: list = field(default_factory=list)
    latest: list = field(default_factory=list)
    attachments: list = field(default_factory=list)
    # A revision at which the observer was said to have no backlog.
    drained_at: int | None = None


class Floor:
    """The highest revision that any client has been shown."""

    def __init__(self):
        self.value = 1
        self._lock = threading.Lock()

    def lift(self, revision):
        with self._lock:
            self.value = max(self.value, revision)
