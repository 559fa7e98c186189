"""A loopback proxy in front of each peer port, which can cut each direction of each pair.

A member sends only over connections that it dialled, and names itself in their first bytes.
"""

import asyncio
import contextlib
import itertools
import re
import threading

from .settings import KIB, TIMEOUT


async def _read_greeting(reader):
    """Gives the first bytes, and the id of the member that sent them. A joiner has none."""
    head = await reader.readexactly(4)
    if head in (b"GET ", b"POST"):
        head += await reader.readuntil(b"\r\n\r\n")
        from_etcd = re.search(rb"X-Server-From: (\w+)", head)
        return head, from_etcd and int(from_etcd[1], 16)
    field = await reader.readexactly(9)
    return head + field, int.from_bytes(field[1:], "little") if field[0] == 0x09 else None


class Network:
    def __init__(self):
        # Set when a connection has used up its ration.
        self.stalled = threading.Event()
        # By (sender's id, receiver): whether connections are closed rather than silent.
        self._cuts = {}
        self._rations = {}
        # By receiver: the bytes a second that each connection to it carries.
        self.speeds = {}
        self._listeners = []
        self._connections = {}
        self._changed = asyncio.Condition()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT)

    def front(self, member, port, real_port):
        async def accept(reader, writer):
            with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
                await self._carry(member, real_port, reader, writer)

        self._listeners.append(self._run(asyncio.start_server(accept, "127.0.0.1", port)))

    def cut(self, senders, receivers, close=False):
        """Cuts one direction. Unless connections are closed, what they hold arrives on healing."""
        pairs = [(a.id, b) for a, b in itertools.product(senders, receivers) if a is not b]
        self._run(self._change(self._cuts | dict.fromkeys(pairs, close), self._rations))

    def split(self, one_side, other_side, close=False):
        self.cut(one_side, other_side, close)
        self.cut(other_side, one_side, close)

    def ration(self, receiver, count):
        """Each connection to this member falls silent once it has carried so many bytes."""
        self.stalled.clear()
        self._run(self._change(self._cuts, {receiver: count}))

    def heal(self):
        self._run(self._change({}, {}))

    async def _change(self, cuts, rations):
        self._cuts, self._rations = cuts, rations
        for task, pair in self._connections.items():
            if cuts.get(pair):
                task.cancel()
        async with self._changed:
            self._changed.notify_all()

    async def _carry(self, member, real_port, reader, writer):
        task = asyncio.current_task()
        with contextlib.ExitStack() as cleanup:
            self._connections[task] = None
            cleanup.callback(self._connections.pop, task)
            cleanup.callback(writer.close)
            greeting, sender = await _read_greeting(reader)
            pair = self._connections[task] = (sender, member)
            if self._cuts.get(pair):
                return
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", real_port)
            cleanup.callback(far_writer.close)
            await asyncio.gather(
                self._pump(pair, reader, far_writer, greeting),
                self._pump(pair, far_reader, writer),
                return_exceptions=True,
            )

    async def _pump(self, pair, reader, writer, data=b""):
        carried = 0

        def passable():
            if carried > self._rations.get(pair[1], carried):
                self.stalled.set()
                return False
            return pair not in self._cuts

        try:
            while data := data or await reader.read(64 * KIB):
                if speed := self.speeds.get(pair[1]):
                    await asyncio.sleep(len(data) / speed)
                if not passable():
                    async with self._changed:
                        await self._changed.wait_for(passable)
                writer.write(data)
                carried, data = carried + len(data), b""
                await writer.drain()
        finally:
            # That ends the other direction too.
            writer.close()

    async def _shut(self):
        for listener in self._listeners:
            listener.close()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def close(self):
        self._run(self._shut())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
