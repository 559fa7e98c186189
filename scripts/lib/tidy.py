"""Runs clang-tidy on C++ files. Usage: tidy.py [--quick] BUILD_FOLDER FILE...

Nearly all of its time goes into matching the same headers again for each file, so each CMake
target is checked as one text. The files are pasted in, not included: some checks look only at the
main file. Then, without --quick, each is parsed alone, which finds what only worked thanks to a
neighbour.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# As in CMakeLists.txt.
LEFT_TO_GCC = "-Wno-deprecated-declarations"


@dataclass
class Source:
    path: Path
    flags: list[str]


def sources_by_target(build: Path, files: list[str]) -> dict[str, list[Source]]:
    wanted = {Path(file).resolve() for file in files}
    targets: dict[str, list[Source]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path in wanted:
            wanted.remove(path)
            words = shlex.split(entry["command"])
            output = words.index("-o")
            target = re.findall(r"CMakeFiles/(.+?)\.dir/", words[output + 1])[0]
            targets[target].append(Source(path, [*words[1:output], LEFT_TO_GCC]))
    if wanted:
        sys.exit(f"No CMake target builds {', '.join(map(str, sorted(wanted)))}")
    return targets


def faults_of(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, errors="replace")
    if result.returncode == 0:
        return ""
    return result.stdout or result.stderr or f"status {result.returncode}: {shlex.join(command)}\n"


def check_together(sources: list[Source], pasted: Path) -> str:
    lines: list[bytes] = []
    origins: list[str] = []
    for source in sources:
        its_lines = source.path.read_bytes().splitlines()
        lines += its_lines
        origins += [f"{source.path}:{number + 1}" for number in range(len(its_lines))]
    pasted.write_bytes(b"\n".join(lines) + b"\n")

    definitions = {flag for source in sources for flag in source.flags if flag.startswith("-D")}
    folders = {f"-iquote{source.path.parent}" for source in sources}
    flags = [*sources[0].flags, *sorted(definitions | folders)]
    report = faults_of(["clang-tidy-19", "--config-file=.clang-tidy", str(pasted), "--", *flags])
    return re.sub(rf"{re.escape(str(pasted))}:(\d+)", lambda at: origins[int(at[1]) - 1], report)


def check_alone(source: Source, quick: bool) -> str:
    parse = ["clang++-19", "-fsyntax-only", *source.flags, str(source.path)]
    report = "" if quick else faults_of(parse)
    # misc-unused-using-decls takes a neighbour's use of the name for this file's.
    text = source.path.read_text()
    for name in re.findall(r"^using (?:\w*::)+(\w+);", text, re.MULTILINE):
        if len(re.findall(rf"\b{name}\b", text)) == 1:
            report += f"{source.path}: error: using decl '{name}' is unused\n"
    return report


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("build", type=Path)
    parser.add_argument("files", nargs="*")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    targets = sources_by_target(build, arguments.files)
    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check_together, sources, build / "tidy" / f"{target}.cc")
            for target, sources in targets.items()
        ]
        for sources in targets.values():
            checks += [pool.submit(check_alone, source, arguments.quick) for source in sources]
        for check in checks:
            print(check.result(), end="", flush=True)
    return int(any(check.result() for check in checks))


if __name__ == "__main__":
    sys.exit(main())
