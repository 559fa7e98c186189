"""What a power cut may leave of a folder, on a file system that promises no more than POSIX.

Of what was not synced, each sector and each change to a folder's names is kept or lost by itself.
Syncing a file does not sync its name. A rename is atomic.
"""

SECTOR = 512


class File:
    def __init__(self):
        self.durable = b""
        self.unsynced = []

    def after_cut(self, survives):
        data = bytearray(self.durable)
        for operation in self.unsynced:
            if operation.kind == "truncate":
                data = bytearray() if survives() else data
                continue
            begin, end = operation.offset, operation.offset + len(operation.data)
            # The new size may be on the disk without the data.
            data = data.ljust(end if survives() else 0, b"\0")
            for sector in range(begin - begin % SECTOR, end, SECTOR):
                first, last = max(sector, begin), min(sector + SECTOR, end)
                if survives():
                    data += bytes(max(first - len(data), 0))
                    data[first:last] = operation.data[first - begin : last - begin]
        return bytes(data)

    def sync(self):
        self.durable, self.unsynced = self.after_cut(lambda: True), []


class Folder:
    def __init__(self):
        self.durable = {}
        self.names = {}
        self.unsynced = []

    def change(self, names):
        """Gives each name its file or folder, or None, all at once."""
        self.unsynced.append(names)
        self.names.update(names)

    def after_cut(self, survives):
        names = dict(self.durable)
        for change in self.unsynced:
            names.update(change if survives() else {})
        return {name: node.after_cut(survives) for name, node in names.items() if node}

    def sync(self):
        self.durable, self.unsynced = dict(self.names), []


class Disk:
    """Follows a journal that began with an empty root."""

    def __init__(self):
        self.root = Folder()
        self._inodes = {}

    def apply(self, operation):
        kind, path = operation.kind, operation.path
        if kind == "sync":
            (self._inodes[operation.inode] if path else self.root).sync()
        elif kind in ("write", "truncate"):
            self._inodes[operation.inode].unsynced.append(operation)
        else:
            self._change_names(operation)

    def _change_names(self, operation):
        *parents, name = operation.path
        folder = self.root
        for parent in parents:
            folder = folder.names[parent]
        if operation.kind == "unlink":
            folder.change({name: None})
        elif operation.kind == "rename":
            assert list(operation.second_path[:-1]) == parents, "moves are not modelled"
            folder.change({name: None, operation.second_path[-1]: folder.names[name]})
        else:
            self._inodes[operation.inode] = {"create": File, "mkdir": Folder}[operation.kind]()
            folder.change({name: self._inodes[operation.inode]})

    def after_cut(self, generator):
        """Gives the root as a tree: a dict for each folder, and bytes for each file."""
        chance = generator.choice([0, 0, 0.3, 0.5, 0.7, 0.9])
        return self.root.after_cut(lambda: generator.random() < chance)

    def in_full(self):
        return self.root.after_cut(lambda: True)
