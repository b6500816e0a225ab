"""A user's machine: the system's tools, and nothing that ./dev adds to the environment."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from blocks import BLOCKS

SOURCE = Path(__file__).parents[2]
GLIBC = ("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1")


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=SOURCE / "build", help="the folder with packages/")


def unavailable(reason):
    required = "install" in re.split(r"[ ,]+", os.environ.get("TREADLE_TEST_REQUIRE", ""))
    (pytest.fail if required else pytest.skip)(reason)


class User:
    """Runs commands in a folder whose name has a space and an accent."""

    def __init__(self, folder, build):
        self.folder, self.build = folder, build
        self.tools = (build / "libexec/treadle/llvm").readlink()
        ours = (self.tools.parent, build)
        path = [entry for entry in os.get_exec_path() if not any(map(Path(entry).is_relative_to, ours))]
        added = re.compile("CCACHE_|VK_|POCL_|PYTHONPATH|LD_LIBRARY_PATH|TREADLE_(TEST|DEVICE)")
        self.environment = {name: value for name, value in os.environ.items() if not added.match(name)}
        self.environment["PATH"] = os.pathsep.join(path)
        # A build that was narrowed is repeated as it was.
        self.settings = re.findall(
            r"(TREADLE_(?:FAMILIES|BACKENDS)):STRING(=.*)", (build / "CMakeCache.txt").read_text()
        )
        self.settings = list(map("".join, self.settings))
        shutil.copytree(SOURCE / "tests/install/project", folder / "project")

    def attempt(self, *words):
        return subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True, text=True)

    def run(self, *words):
        result = self.attempt(*words)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def publish(self):
        """Makes a repository of the checkout as it stands, and returns its URL."""
        repository = self.folder / "repository"
        files = self.run("git", "-C", SOURCE, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in files.split("\0"):
            if (SOURCE / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(SOURCE / name, repository / name)
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
        self.run(*git, "init", "--initial-branch=main")
        self.run(*git, "add", ".")
        self.run(*git, "commit", "--message=Snapshot")
        return repository.as_uri()

    def need_tools(self):
        for program, option, least in (("g++", "-dumpfullversion", (16, 0)), ("cmake", "--version", (4, 4))):
            found = re.search(r"(\d+)\.(\d+)", self.attempt("env", program, option).stdout)
            if not found or tuple(map(int, found.groups())) < least:
                unavailable(f"the system has no {program} {least[0]}.{least[1]}")

    def build_project(self, *options, url=None):
        """Builds the project in build/ as the manual says, from the repository `url` if given, and installs it."""
        self.need_tools()
        text = BLOCKS["install/an-archive.cmake"].replace("add.cpp", "scale.cpp")
        if url:
            text = text.replace("find_package(treadle REQUIRED)", BLOCKS["install/fetchcontent.cmake"])
        text += "target_link_libraries(app PRIVATE treadle::compile)\n" + BLOCKS["install/shipping-a-program.cmake"]
        (self.folder / "project/CMakeLists.txt").write_text(text.replace("URL", url or ""))
        self.run("cmake", "-S", "project", "-B", "build", "-DCMAKE_CXX_COMPILER=g++", *options)
        self.run("cmake", "--build", "build")
        self.run("cmake", "--install", "build", "--prefix", "shipped")

    def run_with_glibc_alone(self, folder, program, *arguments):
        """Runs `program` where the only files are glibc's and those of `folder`, which is /opt and the working one."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        listing = self.run("ldd", "/bin/sh")
        loader, libc = (Path(re.search(rf"(/\S+/{name}\S+) \(", listing)[1]) for name in ("ld-linux", "libc"))
        for file in (loader, *map(libc.with_name, GLIBC)):
            (root / file.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, root / file.relative_to("/"))
        shutil.copytree(self.folder / folder, root / "opt", copy_function=os.link)
        for name in ("proc", "tmp", "dev"):
            (root / name).mkdir()
        (root / "dev/stdin").symlink_to("/proc/self/fd/0")
        enter = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"] + ["--map-root-user"] * (os.geteuid() != 0)
        if (probe := self.attempt(*enter, "true")).returncode != 0:
            unavailable(f"cannot make a namespace: {probe.stderr}")
        return self.run(
            "env", "-i", "TMPDIR=/tmp", *enter, f"--root={root}", "--wd=/opt", f"/opt/{program}", *arguments
        )

    def pip_install(self, *arguments):
        """Installs in a new virtual environment, and returns the package's folder."""
        self.run(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.run(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", *arguments)
        return next(self.folder.glob("venv/lib/*/site-packages/treadle"))

    def files_naming_the_build(self, folder):
        homes = (f"{home}/" for home in (SOURCE, self.build, self.tools.parent))
        result = self.attempt("grep", "-rlF", *(f"--regexp={home}" for home in homes), folder)
        assert result.returncode < 2, result.stderr
        return result.stdout.splitlines()


@pytest.fixture(scope="module")
def user(request):
    with tempfile.TemporaryDirectory(prefix="treadle tést ") as folder:
        yield User(Path(folder), request.config.getoption("build").absolute())
