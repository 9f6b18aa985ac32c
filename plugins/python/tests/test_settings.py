import json
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import pytest

from millrace_plugin import Secret, Sink, Size, _settings
from millrace_plugin import plugin_pb2 as pb
from millrace_plugin._service import Service


@dataclass
class Login:
    password: Secret
    user: str = "me"


@dataclass
class Settings:
    path: Annotated[Path, "Where to."]
    mode: Literal["a", "b"] = "a"
    wait: Annotated[timedelta, "How long."] = timedelta(seconds=10)
    limit: Size = 1024
    login: Annotated[Login, "Who."] | None = None
    modes: list[Literal["a", "b"]] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=lambda: {"x": 0.5})


class Out(Sink[Settings]):
    """Writes nowhere.

    It is for tests.
    """

    def validate(self):
        if self.settings.limit % 2:
            yield "limit", "must be even"

    def write(self, batch):
        raise NotImplementedError


def test_the_dataclass_describes_the_settings():
    [component] = Service([Out]).describe(None).components
    assert (component.kind, component.summary) == (pb.KIND_SINK, "Writes nowhere.")
    assert [
        (s.name, pb.Type.Form.Name(s.type.form), s.help, s.required, s.default_value) for s in component.settings
    ] == [
        ("path", "FORM_STRING", "Where to.", True, ""),
        ("mode", "FORM_STRING", "", False, '"a"'),
        ("wait", "FORM_DURATION", "How long.", False, '"10s"'),
        ("limit", "FORM_SIZE", "", False, "1024"),
        ("login", "FORM_GROUP", "Who.", False, ""),
        ("modes", "FORM_LIST", "", False, ""),
        ("shares", "FORM_MAPPING", "", False, '{"x": 0.5}'),
    ]
    path, mode, _, _, login, *_ = component.settings
    assert (path.path, list(mode.choices), login.type.optional) == ("file", ["a", "b"], True)
    assert login.type.settings[0].type.form == pb.Type.FORM_SECRET


def test_settings_arrive_with_their_types_and_secrets_stay_hidden():
    got = _settings.load(Settings, {"path": "/a", "wait": "1.5s", "login": {"password": "hunter2"}})
    assert got == Settings(Path("/a"), wait=timedelta(seconds=1.5), login=Login(Secret("hunter2")))
    assert "hunter2" not in repr(got)


@pytest.mark.parametrize(
    ("given", "problems"),
    [
        ({}, []),
        ({"limit": 1}, [("limit", "must be even")]),
        ({"modes": ["a", "c"]}, [("modes[1]", '"c" is not one of a, b')]),
    ],
)
def test_problems_name_their_setting(given, problems):
    response = Service([Out]).check(pb.CheckRequest(kind=pb.KIND_SINK, settings=json.dumps({"path": "/a", **given})))
    assert [(p.setting, p.message) for p in response.problems] == problems


def test_an_authors_mistakes_are_explained():
    @dataclass
    class Odd:
        ids: set[int]

    class Unmarked:
        path: str

    for settings, message in [(Odd, "the setting ids cannot be a set"), (Unmarked, "mark it with @dataclass")]:

        class Wrong(Sink[settings]):
            pass

        with pytest.raises(TypeError, match=message):
            Service([Wrong])
    with pytest.raises(TypeError, match="one subclass each"):
        Service([Out, Out])
