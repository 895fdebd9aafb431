"""Names and calls that the standard library has lost since Python 3.6."""

from __future__ import annotations

import collections.abc
import functools
import os
from typing import Any, Callable

from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import Library

# Module, then old name, then the name that the same thing has in that module today.
_RENAMED = {
    "base64": {"encodestring": "encodebytes", "decodestring": "decodebytes"},
    "configparser": {
        "SafeConfigParser": "ConfigParser",
        "RawConfigParser.readfp": "RawConfigParser.read_file",
    },
    "threading": {"Thread.isAlive": "Thread.is_alive"},
    "time": {"clock": "perf_counter" if os.name == "nt" else "process_time"},
    "unittest": {
        f"TestCase.{old}": f"TestCase.{new}"
        for old, new in {
            "assert_": "assertTrue",
            "assertAlmostEquals": "assertAlmostEqual",
            "assertEquals": "assertEqual",
            "assertNotEquals": "assertNotEqual",
            "assertRaisesRegexp": "assertRaisesRegex",
            "assertRegexpMatches": "assertRegex",
        }.items()
    },
}

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def _collections(module: Any) -> None:
    abc = collections.abc
    patching.supply(module, **{name: getattr(abc, name) for name in abc.__all__})


def _inspect(inspect: Any) -> None:
    def getargspec(function: Callable[..., Any]) -> ArgSpec:
        spec = inspect.getfullargspec(function)
        if spec.kwonlyargs:
            raise ValueError("Function has keyword-only parameters; use inspect.signature()")
        return ArgSpec(*spec[:4])

    patching.supply(inspect, getargspec=getargspec, ArgSpec=ArgSpec)


def _fractions(fractions: Any) -> None:
    def gcd(a: Any, b: Any) -> Any:
        while b:
            a, b = b, a % b
        return a

    patching.supply(fractions, gcd=gcd)


def _cgi(cgi: Any) -> None:
    import html
    from urllib.parse import parse_qs, parse_qsl

    def escape(s: str, quote: bool = False) -> str:
        escaped = html.escape(s, quote=False)
        return escaped.replace('"', "&quot;") if quote else escaped

    patching.supply(cgi, escape=escape, parse_qs=parse_qs, parse_qsl=parse_qsl)


def _html_parser(parser: Any) -> None:
    patching.supply(parser.HTMLParser, unescape=staticmethod(parser.unescape))


def _random(random: Any) -> None:
    plain_seed, plain_sample = random.Random.seed, random.Random.sample

    @functools.wraps(plain_seed)
    def seed(self: Any, a: Any = None, *args: Any, **kwargs: Any) -> None:
        if not (a is None or isinstance(a, (int, float, str, bytes, bytearray))):
            # Any hashable was a seed, by its hash as an unsigned word: NumPy's integers above all.
            a = hash(a) % 2**64
        plain_seed(self, a, *args, **kwargs)

    @functools.wraps(plain_sample)
    def sample(self: Any, population: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(population, collections.abc.Set):
            population = tuple(population)
        return plain_sample(self, population, *args, **kwargs)

    random.Random.seed, random.Random.sample = seed, sample
    random.seed, random.sample = random._inst.seed, random._inst.sample


LIBRARY = Library(
    "stdlib",
    patches={
        **{
            name: functools.partial(patching.supply_renamed, renamed=renamed)
            for name, renamed in _RENAMED.items()
        },
        "cgi": _cgi,
        "collections": _collections,
        "fractions": _fractions,
        "html.parser": _html_parser,
        "inspect": _inspect,
        "random": _random,
    },
    refused={
        "asyncio.coroutine": "Use `async def`",
        "platform.dist": "Use the distro package",
        "platform.linux_distribution": "Use the distro package",
    },
    pickled={"python.stdlib": __name__},
)
