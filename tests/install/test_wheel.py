"""The wheel, through pip."""

from pathlib import Path


def test_the_package_and_the_command_work_by_themselves(user):
    package = user.pip_install(*user.build.glob("packages/*.whl"))
    assert user.files_naming_the_build(package) == []
    assert user.run("venv/bin/python", Path(__file__).with_name("use_package.py")).splitlines() == [
        "[[28.0, 40.0], [60.0, 88.0]]",
        "refused",
    ]
    words = ("run", "project/scale.cpp", "--threads=2", "values=1,2", "factor=3")
    assert user.run("venv/bin/treadle", *words) == "values = 3 6\n"
    assert "cpu" in user.run_with_glibc_alone(package, "bin/treadle", "devices")
