"""Translates the bytecode of Python 3.4 to 3.8 into a code object of the running Python.

The old code is traced, not decompiled. Each place on its stack becomes a local variable, each
straight run of instructions a branch of one `while` loop, and a jump an assignment to `run`.
A `finally` block is traced anew for each way into it, so the stack's layout is always known.
The resulting source goes through `compile`, so damaged code can be no worse than a wrong program.

No text from the file enters that source. It says `v0`, `n1` and `'k2'` for a variable, a name and
a constant, and the real ones are put into the compiled code afterwards. `B` is `builtins`, since
the function's globals may hide any of them.
"""

from __future__ import annotations

import ast
import inspect
import sys
import textwrap
from types import CodeType
from typing import NamedTuple, Optional, Tuple

from tf_util.legacy.shims.old_pickles.old_code import Instruction, OldCode, UntranslatableError

# The last constant of the code that is made here.
MARK = "<translated by tf-util>"

_MAX_INSTRUCTIONS = 50_000
_MAX_STACK = 2000
_MAX_BLOCKS = 20  # CPython's own limit.
_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ITERABLE_COROUTINE | inspect.CO_ASYNC_GENERATOR

_OPERATORS = dict(
    zip(
        "ADD SUBTRACT MULTIPLY MATRIX_MULTIPLY TRUE_DIVIDE FLOOR_DIVIDE MODULO POWER LSHIFT RSHIFT "
        "AND XOR OR".split(),
        "+ - * @ / // % ** << >> & ^ |".split(),
    )
)
_COMPARISONS = [
    *(f"{{}} {each} {{}}" for each in "<,<=,==,!=,>,>=,in,not in,is,is not".split(",")),
    "B.issubclass({}, {})",
]
# How many values an instruction pops and pushes, and its source. {0} is the deepest of those
# places on the stack, and {n}, {v} and {c} are its argument as a name, a variable and a cell.
_SIMPLE = {
    **{f"BINARY_{name}": (2, 1, f"{{0}} = {{0}} {op} {{1}}") for name, op in _OPERATORS.items()},
    **{f"INPLACE_{name}": (2, 1, f"{{0}} {op}= {{1}}") for name, op in _OPERATORS.items()},
    **dict.fromkeys(["NOP", "GET_YIELD_FROM_ITER", "WITH_CLEANUP_FINISH"], (0, 0, "pass")),
    "POP_TOP": (1, 0, "{0} = None"),
    "UNARY_POSITIVE": (1, 1, "{0} = +{0}"),
    "UNARY_NEGATIVE": (1, 1, "{0} = -{0}"),
    "UNARY_NOT": (1, 1, "{0} = not {0}"),
    "UNARY_INVERT": (1, 1, "{0} = ~{0}"),
    "BINARY_SUBSCR": (2, 1, "{0} = {0}[{1}]"),
    "STORE_SUBSCR": (3, 0, "{1}[{2}] = {0}"),
    "DELETE_SUBSCR": (2, 0, "del {0}[{1}]"),
    "STORE_MAP": (3, 1, "{0}[{2}] = {1}"),
    "GET_ITER": (1, 1, "{0} = B.iter({0})"),
    "YIELD_VALUE": (1, 1, "{0} = yield {0}"),
    "YIELD_FROM": (2, 1, "{0} = yield from {0}"),
    "BEGIN_FINALLY": (0, 1, "{0} = None"),
    "LOAD_CONST": (0, 1, "{0} = {k}"),
    "LOAD_ATTR": (1, 1, "{0} = {0}.{n}"),
    "LOAD_METHOD": (1, 2, "{0} = {1} = {0}.{n}"),
    "STORE_ATTR": (2, 0, "{1}.{n} = {0}"),
    "DELETE_ATTR": (1, 0, "del {0}.{n}"),
    "LOAD_CLOSURE": (0, 1, "{0} = (lambda: {c}).__closure__[0]"),
    "IMPORT_NAME": (2, 1, "{0} = B.__import__('{n}', B.globals(), None, {1}, {0})"),
    "IMPORT_FROM": (
        1,
        2,
        "if not B.hasattr({0}, '{n}'): raise B.ImportError('cannot import name', '{n}')\n"
        "{1} = {0}.{n}",
    ),
}
for _kind, _field in (("GLOBAL", "{n}"), ("FAST", "{v}"), ("DEREF", "{c}")):
    _SIMPLE[f"LOAD_{_kind}"] = (0, 1, "{0} = " + _field)
    _SIMPLE[f"STORE_{_kind}"] = (1, 0, _field + " = {0}")
    _SIMPLE[f"DELETE_{_kind}"] = (0, 0, "del " + _field)
# The new order of the values on top of the stack.
_SHUFFLES = {
    "ROT_TWO": (1, 0),
    "ROT_THREE": (2, 0, 1),
    "ROT_FOUR": (3, 0, 1, 2),
    "DUP_TOP": (0, 0),
    "DUP_TOP_TWO": (0, 1, 0, 1),
}
# The source for as many values as the argument says, and for each of them.
_DISPLAYS = {
    "BUILD_TUPLE": ("({})", "{},"),
    "BUILD_LIST": ("[{}]", "{},"),
    "BUILD_SET": ("B.set([{}])", "{},"),
    "BUILD_SLICE": ("B.slice({})", "{},"),
    "BUILD_STRING": ("''.join([{}])", "{},"),
    "BUILD_TUPLE_UNPACK": ("({})", "*{},"),
    "BUILD_TUPLE_UNPACK_WITH_CALL": ("({})", "*{},"),
    "BUILD_LIST_UNPACK": ("[{}]", "*{},"),
    "BUILD_SET_UNPACK": ("B.set([{}])", "*{},"),
    "BUILD_MAP_UNPACK": ("{{{}}}", "**{},"),
    "BUILD_MAP_UNPACK_WITH_CALL": ("B.dict({})", "**{},"),
}

# Why a `finally` block was entered, and where to go on. An ordinary value on the stack is None.
_Reason = Optional[Tuple[str, Optional[int]]]
_RAISED = ("raise", None)


class _Block(NamedTuple):
    kind: str  # LOOP, EXCEPT, FINALLY, or HANDLER while an exception is being handled.
    target: int | None
    level: int


def translate(old: OldCode) -> CodeType:
    """Returns code with the same parameters, free variables and behaviour.

    Raises:
        UntranslatableError: If the code is damaged or asynchronous, or defines a class.
    """
    if old.flags & _ASYNCHRONOUS or not old.flags & inspect.CO_OPTIMIZED:
        raise UntranslatableError("it is asynchronous or the body of a class")
    if "locals" in old.names:
        raise UntranslatableError("it calls locals()")
    try:
        code = compile_as(old, _Tracer(old).source())
    except LookupError:
        raise UntranslatableError("its bytecode is damaged") from None
    if (code.co_flags ^ old.flags) & inspect.CO_GENERATOR:
        raise UntranslatableError("its flags are damaged")
    return code


def compile_as(old: OldCode, body: str) -> CodeType:
    """Compiles a function's body, and gives it the old code's parameters, names and constants."""
    variables = _variables(old)
    real: dict[object, object] = {alias: name for name, alias in variables.items()}
    real.update((f"n{index}", name) for index, name in enumerate(old.names))
    real.update((f"k{index}", value) for index, value in enumerate(old.consts))
    free = [variables[name] for name in old.freevars]
    lines = [
        "'k0'" if old.consts and isinstance(old.consts[0], str) else "",
        *(f"global n{index}" for index in range(len(old.names))),
        *(f"nonlocal {name}" for name in free),
        "import builtins as B" if "B." in body else "",
        body,
        # Never reached, but it decides what is local and whether this is a generator.
        *(f"{name} = None" for name in variables.values()),
        "yield" if old.flags & inspect.CO_GENERATOR else "",
    ]
    inner = f"def inner({old.parameters('v')}):\n" + _indent("\n".join(lines))
    try:
        tree = ast.parse(f"def outer({', '.join(free)}):\n" + _indent(inner))
        for node in ast.walk(tree):
            vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
        code = compile(tree, old.filename, "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UntranslatableError("its bytecode is damaged") from None
    for _ in ("outer", "inner"):
        code = next(each for each in code.co_consts if isinstance(each, CodeType))
    fields = {
        # Brackets keep our own variables apart from the old ones.
        f"co_{field}": tuple(real.get(each, f"<{each}>") for each in getattr(code, f"co_{field}"))
        for field in ("varnames", "cellvars", "freevars")
    }
    fields["co_names"] = tuple(real.get(each, each) for each in code.co_names)
    fields["co_consts"] = (*(real.get(each, each) for each in code.co_consts), MARK)
    names = {"co_qualname": old.name} if sys.version_info >= (3, 11) else {}
    return code.replace(co_name=old.name, co_firstlineno=old.firstlineno, **fields, **names)  # type: ignore[arg-type]


def _variables(old: OldCode) -> dict[str, str]:
    """Returns what the source calls each variable. `compile` puts free ones in sorted order."""
    aliases = {name: f"c{index}" for index, name in enumerate(old.cellvars)}
    aliases.update((name, f"v{index}") for index, name in enumerate(old.varnames))
    count = len(aliases) + len(old.freevars)
    aliases.update((name, f"f{index:09}") for index, name in enumerate(old.freevars))
    is_ours = any(name.startswith("<") for name in aliases)
    if is_ours or len(aliases) != count or len(set(old.varnames)) != len(old.varnames):
        raise UntranslatableError("its variables are damaged")
    return aliases


def _indent(text: str) -> str:
    return textwrap.indent(text, " ")


class _Tracer:
    """Follows every path through the code. An index out of range means that it is damaged."""

    def __init__(self, old: OldCode) -> None:
        self.old, self.version = old, old.version()
        self.instructions = old.instructions()
        self.targets = {each.target for each in self.instructions.values()}
        self.variables = _variables(old)
        self.budget = _MAX_INSTRUCTIONS
        self.numbers: dict[tuple[int | None, tuple[_Reason, ...], tuple[_Block, ...]], int] = {}
        self.pending: list[tuple[int | None, tuple[_Reason, ...], tuple[_Block, ...]]] = []
        self.stack: list[_Reason] = []
        self.blocks: list[_Block] = []

    def source(self) -> str:
        start, runs = self.jump(0), []
        for number, (offset, stack, blocks) in enumerate(self.pending):  # It grows meanwhile.
            self.stack, self.blocks = list(stack), list(blocks)
            body = self.straight_run(offset)
            self.stack, self.blocks = list(stack), list(blocks)
            runs.append(f"if run == {number}:\n{_indent(self.guarded(body))}")
        return start.partition(";")[0] + "\nwhile True:\n" + _indent("\n".join(runs))

    def straight_run(self, offset: int | None) -> str:
        lines, blocks = [], list(self.blocks)
        while True:
            instruction = self.instructions[offset]  # type: ignore[index]
            self.budget -= 1 + len(self.stack) // 50
            if self.budget < 0 or len(self.blocks) > _MAX_BLOCKS:
                raise UntranslatableError("it is too long, or its bytecode is damaged")
            leaves = self.leave(instruction)
            lines.append(leaves or self.control(instruction) or self.compute(instruction))
            offset = instruction.end
            if leaves or offset in self.targets or self.blocks != blocks:
                return "\n".join(lines if leaves else [*lines, self.jump(offset)])

    def guarded(self, body: str) -> str:
        """Lets a run see the exception that it handles, and leads its own to their handler."""
        handlers = [depth for depth, block in enumerate(self.blocks) if block.kind == "HANDLER"]
        if handlers:
            error = f"e{handlers[-1]}"
            history = f"{error}.__traceback__, {error}.__context__"  # Raising changes these.
            body = (
                f"history = {history}\ntry: raise {error}\nexcept B.BaseException:\n"
                f" {history} = history\n{_indent(body)}"
            )
        while self.blocks:
            block = self.blocks.pop()
            if block.kind in ("EXCEPT", "FINALLY"):
                self.stack = [*self.stack, *[None] * block.level][: block.level]
                error = f"e{len(self.blocks)}"
                self.blocks.append(_Block("HANDLER", None, block.level))
                # The first three stand for the exception that was being handled before.
                places = ", ".join(self.push(6))
                self.stack[-1] = _RAISED
                return (
                    f"try:\n{_indent(body)}\nexcept B.BaseException as error:\n {error} = error\n"
                    f" {places} = (error.__traceback__, error, B.type(error)) * 2\n"
                    f" {self.jump(block.target)}"
                )
        return body

    def pop(self, count: int) -> list[str]:
        """Returns the variables of the values on top of the stack, deepest first."""
        start = len(self.stack) - count
        if start < 0:
            raise IndexError(count)
        del self.stack[start:]
        return [f"s{start + index}" for index in range(count)]

    def push(self, count: int) -> list[str]:
        start = len(self.stack)
        if start + count > min(_MAX_STACK, self.old.stacksize + _MAX_BLOCKS):
            raise IndexError(count)
        self.stack += [None] * count
        return [f"s{start + index}" for index in range(count)]

    def assign(self, value: str) -> str:
        return f"{self.push(1)[0]} = {value}"

    def jump(self, offset: int | None) -> str:
        state = (offset, tuple(self.stack), tuple(self.blocks))
        if state not in self.numbers:
            self.numbers[state] = len(self.pending)
            self.pending.append(state)
        return f"run = {self.numbers[state]}; continue"

    def leave(self, instruction: Instruction) -> str:
        """Returns the source of an instruction that never goes on to the next, or nothing."""
        name, argument, target, end = instruction
        if name in ("JUMP_FORWARD", "JUMP_ABSOLUTE"):
            return self.jump(target)
        if name == "RAISE_VARARGS":
            return ["raise", "raise {}", "raise {} from {}"][argument].format(*self.pop(argument))
        if name == "RETURN_VALUE":
            return self.unwind("return", None, *self.pop(1))
        if name in ("BREAK_LOOP", "CONTINUE_LOOP"):
            return self.unwind(name, target, "None")
        if name == "CALL_FINALLY":
            source = self.assign("None")
            self.stack[-1] = ("resume", end)
            return f"{source}\n{self.jump(target)}"
        reason = self.stack[-1] if name == "END_FINALLY" else None
        if reason is None:
            return ""
        (value,) = self.pop(1)
        if reason == _RAISED:
            return "raise"
        return self.jump(reason[1]) if reason[0] == "resume" else self.unwind(*reason, value)

    def unwind(self, why: str, target: int | None, value: str) -> str:
        """Leaves blocks for a return, a break or a continue, as far as the next `finally`."""
        while why != "return" or self.blocks:
            if why == "CONTINUE_LOOP" and self.blocks[-1].kind == "LOOP":
                return self.jump(target)
            block = self.blocks.pop()
            del self.stack[block.level :]
            if why == "BREAK_LOOP" and block.kind == "LOOP":
                return self.jump(block.target)
            if block.kind == "FINALLY":
                source = self.assign(value)
                self.stack[-1] = (why, target)
                return f"{source}\n{self.jump(block.target)}"
        return f"return {value}"

    def control(self, instruction: Instruction) -> str:
        """Returns the source of a branch, or of an instruction about blocks, or nothing."""
        name, argument, target, _ = instruction
        top = f"s{len(self.stack) - 1}"
        if "JUMP_IF" in name:
            self.pop(name.startswith("POP"))
            source = f"if {'not ' * ('FALSE' in name)}{top}: {self.jump(target)}"
            self.pop(name.endswith("POP"))
            return source
        if name == "FOR_ITER":
            self.pop(1)
            ending = self.jump(target)
            return f"try: {self.push(2)[1]} = B.next({top})\nexcept B.StopIteration: {ending}"
        if name == "SETUP_WITH":
            self.blocks.append(_Block("FINALLY", target, len(self.stack)))
            bind = f"B.type({top}).__{{0}}__ and {top}.__{{0}}__".format
            return f"{top}, enter = {bind('exit')}, {bind('enter')}\n{self.assign('enter()')}"
        if name == "WITH_CLEANUP_START":
            return self.exit_with()
        if name.startswith("SETUP_"):
            self.blocks.append(_Block(name[len("SETUP_") :], target, len(self.stack)))
        elif name in ("POP_BLOCK", "POP_EXCEPT"):
            level = self.blocks.pop().level
            if self.version < (3, 8):
                del self.stack[level:]
            elif name == "POP_EXCEPT":
                self.pop(3)
        elif name == "END_FINALLY":
            self.pop(1)
        elif name == "POP_FINALLY":
            kept = self.pop(bool(argument))
            if self.stack[-1] == _RAISED:
                self.pop(5)
                self.blocks.pop()
            self.pop(1)
            return self.assign(*kept) if kept else "pass"
        else:
            return ""
        return "pass"

    def exit_with(self) -> str:
        reason = self.stack[-1]
        if reason == _RAISED:
            method, *_, traceback, error, kind = self.pop(7)
            self.blocks.pop()
            return f"if not {method}({kind}, {error}, {traceback}): raise\n{self.assign('None')}"
        method, value = self.pop(2)
        self.stack.append(reason)
        return f"{method}(None, None, None)\n{method} = {value}"

    def compute(self, instruction: Instruction) -> str:
        name, argument, *_ = instruction
        if name in _SIMPLE:
            return self.simple(*_SIMPLE[name], argument)
        if name in _SHUFFLES:
            order = _SHUFFLES[name]
            reasons = self.stack[-max(order) - 1 :]
            before, after = self.pop(max(order) + 1), self.push(len(order))
            self.stack[-len(order) :] = [reasons[index] for index in order]
            return f"{', '.join(after)} = {', '.join(before[index] for index in order)}"
        if name in _DISPLAYS:
            whole, each = _DISPLAYS[name]
            has_position = name == "BUILD_MAP_UNPACK_WITH_CALL" and self.version < (3, 6)
            values = self.pop(argument % 256 if has_position else argument)
            return self.assign(whole.format("".join(map(each.format, values))))
        if name.startswith("CALL_") and self.version < (3, 6):
            return self.early_call(name, *divmod(argument, 256))
        if name.startswith("CALL_"):
            return self.assign(self.call(name, argument))
        if name.startswith("MAKE_"):
            return self.make_function(name, argument)
        if name == "COMPARE_OP":
            return self.assign(_COMPARISONS[argument].format(*self.pop(2)))
        if name == "BUILD_MAP":  # In 3.4 the argument is only a hint of the size.
            return self.assign(self.pairs(argument if self.version > (3, 4) else 0))
        if name == "BUILD_CONST_KEY_MAP":
            *values, keys = self.pop(argument + 1)
            return self.assign(f"B.dict(B.zip({keys}, [{', '.join(values)}]))")
        if name == "FORMAT_VALUE":
            value, *spec = self.pop(2 if argument & 4 else 1)
            convert = ["", "B.str", "B.repr", "B.ascii"][argument & 3]
            return self.assign(f"B.format({convert}({value}), {''.join(spec)})")
        if name.startswith("UNPACK_"):
            (value,) = self.pop(1)
            is_starred = name == "UNPACK_EX"
            places = self.push(argument % 256 + 1 + argument // 256 if is_starred else argument)
            if is_starred:
                places[argument // 256] = "*" + places[argument // 256]
            return f"[{', '.join(reversed(places))}] = {value}"
        # What is left adds to a comprehension's result.
        values = self.pop(2 if name == "MAP_ADD" else 1)
        result = f"s{range(len(self.stack))[-argument]}"
        if name == "MAP_ADD":
            key, value = values if self.version >= (3, 8) else values[::-1]
            return f"{result}[{key}] = {value}"
        return f"{result}.{ {'LIST_APPEND': 'append', 'SET_ADD': 'add'}[name] }({values[0]})"

    def simple(self, pops: int, pushes: int, source: str, argument: int) -> str:
        old = self.old
        tables = {"k": old.consts, "n": old.names, "v": old.varnames}
        tables["c"] = old.cellvars + old.freevars
        fields = {}
        for field, table in tables.items():
            if f"{{{field}}}" in source:
                value = table[argument]
                spelling = {"k": f"'k{argument}'", "n": f"n{argument}"}.get(field)
                fields[field] = spelling or self.variables[str(value)]
        return source.format(*max(self.pop(pops), self.push(pushes), key=len), **fields)

    def pairs(self, count: int) -> str:
        values = self.pop(2 * count)
        return "{" + ", ".join(map("{}: {}".format, values[::2], values[1::2])) + "}"

    def early_call(self, name: str, keyword_count: int, count: int) -> str:
        rest = [f"**{each}" for each in self.pop(name.endswith("KW"))]
        source = ""
        if "VAR" in name and keyword_count:
            # `*args` lay above the keywords in 3.4 and below them in 3.5, with the same opcodes.
            self.pop(2 * keyword_count + 1)
            *pairs, last = places = self.push(2 * keyword_count + 1)
            swap = f"{', '.join(places)} = {', '.join([last, *pairs])}"
            source = f"if B.isinstance({places[0]}, B.str): {swap}\n"
        keywords = f"**{self.pairs(keyword_count)}"
        starred = [f"*{each}" for each in self.pop("VAR" in name)]
        function, *values = self.pop(1 + count)
        return source + self.assign(
            f"{function}({', '.join([*values, *starred, keywords, *rest])})"
        )

    def call(self, name: str, argument: int) -> str:
        if name == "CALL_FUNCTION_EX":
            return ["{}(*{})", "{}(*{}, **{})"][argument].format(*self.pop(2 + argument))
        if name == "CALL_FUNCTION_KW":
            function, *values, keys = self.pop(argument + 2)
            listed, count = f"[{', '.join(values)}]", f"-B.len({keys})"
            return f"{function}(*{listed}[:{count}], **B.dict(B.zip({keys}, {listed}[{count}:])))"
        values = self.pop(argument)
        return f"{self.pop(2 if name == 'CALL_METHOD' else 1)[0]}({', '.join(values)})"

    def make_function(self, name: str, argument: int) -> str:
        code, qualname = self.pop(2)
        if self.version >= (3, 6):
            closure, annotations, keywords, defaults = (
                "".join(self.pop(bool(argument & bit))) or "None" for bit in (8, 4, 2, 1)
            )
        else:
            closure = "".join(self.pop(name == "MAKE_CLOSURE")) or "None"
            *values, keys = self.pop(argument >> 16) or ["()"]
            annotations = f"B.dict(B.zip({keys}, [{', '.join(values)}]))"
            keywords = f"{self.pairs(argument >> 8 & 255)} or None"
            defaults = f"B.tuple([{', '.join(self.pop(argument & 255))}]) or None"
        return (
            f"made = B.type(lambda: 0)({code}, B.globals(), None, {defaults}, {closure})\n"
            f"made.__qualname__, made.__kwdefaults__ = {qualname}, {keywords}\n"
            f"made.__annotations__ = {annotations}\n{self.assign('made')}"
        )
