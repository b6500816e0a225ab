"""A repository, through FetchContent."""

import filecmp


def test_a_project_builds_treadle_and_then_runs_without_it(user):
    user.build_project(*(f"-D{setting}" for setting in user.settings), url=user.publish())
    assert user.run("build/app") == "28 40 60 88 "
    assert user.run_with_glibc_alone("shipped", "bin/app") == "28 40 60 88 "

    # Another folder builds the same bytes. The caches depend on that.
    fetched = user.folder / "build/_deps/treadle-src/build-bootstrap"
    for file in ("bin/treadle-compiler", "lib/libtreadle_runtime.so", "lib/libtreadle_ops.so"):
        assert filecmp.cmp(fetched / file, user.build / file, shallow=False), file
