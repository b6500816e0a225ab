"""A repository, through pip."""

from pathlib import Path


def test_pip_builds_the_package(user):
    user.pip_install(f"git+{user.publish()}", *(f"--config-settings={setting}" for setting in user.settings))
    assert user.run("venv/bin/python", Path(__file__).with_name("use_package.py")).splitlines() == [
        "[[28.0, 40.0], [60.0, 88.0]]",
        "refused",
    ]
