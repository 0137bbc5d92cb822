"""The programs over the C library, against a real server."""

import os
import shutil
import subprocess

import pytest
from conftest import BINARY, PACKAGE, PATIENCE

CLIENTS = PACKAGE.parent
needs_dotnet = pytest.mark.skipif(not shutil.which("dotnet"), reason="it takes the .NET SDK")


def made(language):
    flags = [f"LIBRARY={BINARY.parent}", "CFLAGS=-Werror", "CXXFLAGS=-Werror"]
    subprocess.run(["make", "-C", CLIENTS / language, *flags], check=True)
    return [CLIENTS / language / "build/driver"]


def compiled(project, folder):
    command = ["dotnet", "build", CLIENTS / "csharp" / project, "--artifacts-path", folder]
    subprocess.run([*command, "-o", folder / "out", "--disable-build-servers"], check=True)
    return ["dotnet", folder / f"out/{project}.dll"]


@pytest.fixture(autouse=True)
def library_path(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BINARY.parent), prepend=os.pathsep)


@pytest.mark.parametrize("language", ["c", pytest.param("csharp", marks=needs_dotnet)])
def test_the_peg_is_felt_and_force_fades_when_the_server_is_killed(demo_server, tmp_path, language):
    program = made("c") if language == "c" else compiled("Driver", tmp_path)
    command = [*program, demo_server.tcp, str(PATIENCE)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        lines = ((float(line.split()[0]), line) for line in driver.stdout)
        next(force for force, line in lines if force > 0.3 and line.strip().endswith("up"))
        demo_server.kill()
        lost = next(line for force, line in lines if force == 0)
        driver.kill()
    assert "link is lost" in lost


def test_the_cpp_example_draws_what_it_feels(demo_server):
    output = subprocess.check_output([*made("cpp"), demo_server.tcp], text=True)
    [peg] = (line.split() for line in output.splitlines() if line.startswith("peg:"))
    assert int(peg[1]) > 100 and -20.1 < float(peg[3]) < 10.1


def test_a_failure_to_connect_says_why(demo_server):
    demo_server.kill()
    outcome = subprocess.run([*made("c"), demo_server.tcp], capture_output=True, text=True)
    assert outcome.returncode == 1 and "is `tangere serve` listening" in outcome.stderr


@needs_dotnet
def test_the_unity_package_mirrors_the_scene_and_moves_the_peg(demo_server, tmp_path):
    subprocess.run([*compiled("Checks", tmp_path), demo_server.tcp], check=True)
