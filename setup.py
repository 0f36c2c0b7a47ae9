"""Builds the Go core into the package. The rest is declared in pyproject.toml."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")


def find_go() -> str:
    go = shutil.which("go")
    if go is None:
        raise PlatformError(
            "building batchloom needs Go 1.26 or later, and `go` is not on PATH; "
            "install it from https://go.dev/dl/"
        )
    compiler = subprocess.check_output([go, "env", "CC"], text=True).strip()
    if not compiler or shutil.which(shlex.split(compiler, posix=os.name != "nt")[0]) is None:
        raise PlatformError(
            f"building batchloom needs a C compiler, and `{compiler}` is not on PATH; "
            "install gcc or clang (MinGW-w64 on Windows), or name yours in CC"
        )
    return go


class BuildCore(build_ext):
    """Builds a plain shared library, which ctypes loads, in place of an extension module."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + SUFFIX

    def build_extension(self, ext: Extension) -> None:
        target = Path(self.get_ext_fullpath(ext.name)).resolve()
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        command = [find_go(), "build", *flags, "-o", str(target), "./capi"]
        if subprocess.run(command, env={**os.environ, "CGO_ENABLED": "1"}).returncode:
            raise CompileError("`go build` failed; its messages are above")
        target.with_suffix(".h").unlink(missing_ok=True)  # capi/batchloom.h is the header


class AnyPythonWheel(bdist_wheel):
    """The library does not link to Python, so one wheel serves every version."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    ext_modules=[Extension("batchloom.libbatchloom", sources=[])],
    cmdclass={"build_ext": BuildCore, "bdist_wheel": AnyPythonWheel},
)
