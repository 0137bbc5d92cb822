"""Compiles `proto/` into the package when it is built."""

import re
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Stubs(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        # A source distribution has its own copy.
        proto = root / "proto" if (root / "proto").is_dir() else root.parents[1] / "proto"
        if self.target_name == "sdist":
            build_data["force_include"][str(proto)] = "proto"
            return

        def run(*arguments):
            if protoc.main(["protoc", f"-I{proto}", *arguments]) != 0:
                raise RuntimeError(f"cannot compile {proto}; build from a whole checkout")

        wire = root / "src/tangere/client/_wire.bin"
        sources = sorted(it.relative_to(proto).as_posix() for it in proto.rglob("*.proto"))
        run(f"--descriptor_set_out={wire}", "--include_imports", *sources)
        files = [file.name for file in FileDescriptorSet.FromString(wire.read_bytes()).file]
        with tempfile.TemporaryDirectory() as folder:
            run(f"--pyi_out={folder}", *files)
            stubs = (Path(folder, file.replace(".proto", "_pb2.pyi")) for file in files)
            types = "".join(stub.read_text() for stub in stubs)
        # `_wire` is one module, so the files' references to each other go.
        for alias in re.findall(r"^from tangere\.v1 import \w+ as (\w+)$", types, re.MULTILINE):
            types = types.replace(f"{alias}.", "")
        types = re.sub(r"^(from tangere\.v1 |DESCRIPTOR:).*\n", "", types, flags=re.MULTILINE)
        wire.with_suffix(".pyi").write_text(types)
