"""Running statements. Under an unknown condition every path is followed, and what differs becomes Unknown."""

from __future__ import annotations

import ast
import builtins
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from ...values import Cause, Const, Entry, Reason, Seq, Symbol, Unknown, UnknownValueError, Value
from .attributes import change_attribute, get_attribute
from .definitions import define_class, define_function
from .escape import escape
from .expressions import assign, assign_item, evaluate, make_function
from .heap import mutable_among, one_of
from .iteration import parts_drawn
from .objects import Call, Class, DefaultMap, Frame, Function, Instance, Lazy, Raised, special_method
from .operators import binary, change_item, doubt_about, get_item, members_of, method_name, truth
from .patterns import matches
from .symbolic import Choice, Many, Part, Proxy, doubt_of_branch, parts_in

MAX_ROUNDS = 20_000
_VAIN_STEPS = 3_000  # a loop this long on unknown values is number crunching, and must not use up the budget
_AGAIN = "the exception being handled"
_BORROWED = (ast.Attribute, ast.Subscript)  # such a value was written, and named, elsewhere
Loop = ast.For | ast.While


class Jump(NamedTuple):
    """How a block was left. If `doubt` is set, it may also have run to its end."""

    kinds: frozenset[type[ast.stmt]]
    values: tuple[Value, ...] = ()
    doubt: Unknown | None = None


_BREAK, _CONTINUE, _RETURN = (frozenset[type[ast.stmt]]({kind}) for kind in (ast.Break, ast.Continue, ast.Return))


def _chosen_return(jumps: Sequence[Jump | None], choice: Choice) -> Jump | None:
    """One `return` for both sides of a test of a label. Its own doubt tells the samples for which it is taken."""
    taken = [jump for jump in jumps if jump]
    is_plain = all(jump.kinds == _RETURN and len(jump.values) == 1 for jump in taken)
    if len(jumps) != 2 or not is_plain or not all(isinstance(jump.doubt, Choice | None) for jump in taken):
        return None
    tests = [jump.doubt.test if jump and isinstance(jump.doubt, Choice) else Const(bool(jump)) for jump in jumps]
    is_taken = one_of(tests, choice)
    doubt = None if isinstance(is_taken, Const) else doubt_of_branch(choice.reason, choice.span, is_taken)
    return Jump(_RETURN, (one_of([jump.values[0] for jump in taken], choice),), doubt)


def _any_of(jumps: Sequence[Jump | None], doubt: Unknown) -> Jump | None:
    taken = [jump for jump in jumps if jump]
    if not taken:
        return None
    if isinstance(doubt, Choice):
        return _chosen_return(jumps, doubt) or _any_of(jumps, Unknown(doubt.reason, doubt.origin))
    certain = len(taken) == len(jumps) and not any(jump.doubt for jump in taken)
    kinds = frozenset(kind for jump in taken for kind in jump.kinds)
    return Jump(kinds, tuple(value for jump in taken for value in jump.values), None if certain else doubt)


def run_block(frame: Frame, body: Sequence[ast.stmt]) -> Jump | None:
    """Run statements in order. Gives the `return`, `break` or `continue` that ended them."""
    for index, node in enumerate(body):
        if jump := _RUNNERS.get(type(node), _unfollowed)(frame, node):
            return _then(frame, jump, body[index + 1 :])
    return None


def _then(frame: Frame, jump: Jump | None, rest: Sequence[ast.stmt]) -> Jump | None:
    """Go on with `rest`, as far as `jump` lets control reach it."""
    if jump is None:
        return run_block(frame, rest)
    if jump.doubt is None or not rest:
        return jump
    taken = jump._replace(doubt=None)
    return _any_of(frame.machine.either(jump.doubt, lambda: taken, lambda: run_block(frame, rest)), jump.doubt)


def run_function_body(frame: Frame, body: list[ast.stmt]) -> Value:
    """Run a function's statements, and give what it returns."""
    jump = run_block(frame, body)
    values = [*(jump.values if jump else ()), *([] if jump and not jump.doubt else [Const(None)])]
    return one_of(values or [Const(None)], Unknown("the function returns different values", frame.span(body[0])))


def _assignment(frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is None:
        return
    value = evaluate(frame, node.value)
    for number, target in enumerate(node.targets if isinstance(node, ast.Assign) else [node.target]):
        if number and type(value) is Const:  # in `a = b = 3`, each has a name of its own
            value = Const(value.value, value.origin)
        if isinstance(target, ast.Name) and value.variable is None and not isinstance(node.value, _BORROWED):
            value.variable = target.id
        assign(frame, target, Entry(value, frame.span(node.value)))


def _augmented(frame: Frame, node: ast.AugAssign) -> None:
    target, span = node.target, frame.span(node)
    owner = evaluate(frame, target if isinstance(target, ast.Name) else target.value)
    index = evaluate(frame, target.slice) if isinstance(target, ast.Subscript) else None
    operands = [owner]
    try:
        if isinstance(target, ast.Attribute):
            operands = [get_attribute(frame, owner, target.attr, span)]
        elif index:
            operands = [
                evaluate(frame, target)
                if isinstance(owner, DefaultMap | Proxy)
                else get_item(frame, owner, index, span)
            ]
    except UnknownValueError as gap:
        operands = [Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among([owner]))]
    entry = Entry(_combine_in_place(frame, node, operands[0], evaluate(frame, node.value)), None, frame.span(target))
    if isinstance(target, ast.Name):
        frame.bind(target.id, entry)
    elif isinstance(target, ast.Attribute):
        change_attribute(frame, owner, target.attr, entry, span)
    elif index:
        assign_item(frame, owner, index, entry, span)


def _combine_in_place(frame: Frame, node: ast.AugAssign, old: Value, operand: Value) -> Value:
    span = frame.span(node)
    if isinstance(old, Seq) and old.kind == "list" and isinstance(node.op, ast.Add):
        Call(frame, span).invoke(get_attribute(frame, old, "extend", span), operand)
        return old
    for name in (f"__i{method_name(node.op)}__", f"__{method_name(node.op)}__"):
        if method := special_method(old, name):
            return Call(frame, span).invoke(method, operand)
    if isinstance(old, Const | Proxy) or (isinstance(old, Seq) and old.kind == "tuple"):
        try:
            return binary(frame, node.op, old, operand, span)
        except UnknownValueError as gap:
            frame.machine.doubts += 1
            return Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among([old, operand]))
    doubt = Unknown("it is changed in place here", span, mutable_among([old, operand]))
    frame.machine.doubts += 1
    if not isinstance(old, Symbol):
        frame.machine.heap.invalidate_reachable([old], doubt)
    return doubt


def _delete(frame: Frame, node: ast.Delete) -> None:
    targets = list(node.targets)
    for target in targets:
        span = frame.span(target)
        if isinstance(target, ast.Name):
            frame.machine.heap.remove(frame.outer_names.get(target.id, frame.scope), target.id)
        elif isinstance(target, ast.Attribute):
            change_attribute(frame, evaluate(frame, target.value), target.attr, None, span)
        elif isinstance(target, ast.Subscript):
            change_item(frame, evaluate(frame, target.value), evaluate(frame, target.slice), None, span)
        elif isinstance(target, ast.Tuple | ast.List):
            targets += target.elts


def _if(frame: Frame, node: ast.If) -> Jump | None:
    test = evaluate(frame, node.test)
    if (holds := truth(test)) is not None:
        return run_block(frame, node.body if holds else node.orelse)
    cause = doubt_about(test, frame.span(node.test))
    doubt = doubt_of_branch(cause.reason.after("it depends on this condition, and "), frame.span(node.test), test)
    jumps = frame.machine.either(doubt, lambda: run_block(frame, node.body), lambda: run_block(frame, node.orelse))
    return _any_of(jumps, doubt)


def _certain_rounds(frame: Frame, node: Loop, rounds: Iterator[None], counts: bool) -> Jump | None:
    """Run rounds until they end, or one may leave the loop. Raises UnknownValueError once they are not certain."""
    machine, span = frame.machine, frame.span(node)
    milestones, steps, doubts = machine.milestones, machine.steps, machine.doubts
    for count, _ in enumerate(rounds):
        if counts and machine.milestones != milestones:
            raise UnknownValueError(Unknown("it depends on the rounds of the training loop", span))
        jump = run_block(frame, node.body)
        if jump and jump.kinds != _CONTINUE:
            return jump
        is_vain = machine.steps - steps > _VAIN_STEPS and machine.doubts - doubts > _VAIN_STEPS // 10
        if not machine.spend(span) or count > MAX_ROUNDS or is_vain:
            raise UnknownValueError(Unknown("this loop takes more than the limit of steps", span))
    return None


def _doubtful_rounds(
    frame: Frame, node: Loop, begin: Callable[[], object], why: Unknown, left: Jump | None
) -> Jump | None:
    """Any number of further rounds. `left` is how an earlier one may have left the loop."""
    machine, span = frame.machine, frame.span(node)
    doubt = Unknown(why.reason, why.origin or span)

    def one_round() -> Jump | None:
        begin()
        return run_block(frame, node.body)

    jumps = [jump for jump in (left, *machine.repeat(doubt, span, one_round)) if jump]
    values = tuple(value for jump in jumps for value in jump.values)
    returned = Jump(_RETURN, values) if values else None
    if _is_endless(node) and not any(ast.Break in jump.kinds for jump in jumps) and not machine.is_guarded:
        if returned:
            return returned
        if not machine.trainings and frame.yielded is None:
            machine.note_gap(Unknown("this loop never ends, so training is not reached", span))
    return _any_of(machine.either(doubt, lambda: returned, lambda: run_block(frame, node.orelse), lambda: None), doubt)


def _is_endless(node: Loop) -> bool:
    return isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and bool(node.test.value)


def _loop(frame: Frame, node: Loop, rounds: Iterator[None], begin: Callable[[], object], counts: bool) -> Jump | None:
    """`rounds` prepares each round that is certain, and raises UnknownValueError; `begin` one that is not."""
    try:
        jump = _certain_rounds(frame, node, rounds, counts)
    except UnknownValueError as gap:
        return _doubtful_rounds(frame, node, begin, gap.unknown, None)
    if jump is None:
        return run_block(frame, node.orelse)
    if not jump.doubt and len(jump.kinds) == 1:
        return jump if jump.kinds == _RETURN else None
    why = jump.doubt or Unknown("it is not known when this loop ends", frame.span(node))
    return _doubtful_rounds(frame, node, begin, why, jump)


def _lists_filled(frame: Frame, node: ast.For, parts: list[Part]) -> dict[Seq, list[Part]]:
    """The lists to which every round only adds, and what they then hold."""
    filled: dict[Seq, list[Part] | None] = {}
    for item, tag in parts:
        _, world = frame.machine.heap.attempt(
            lambda item=item: assign(frame, node.target, Entry(item)) or run_block(frame, node.body)
        )
        for target, state in world.items():
            if isinstance(target, Seq) and target.kind == "list":
                before, after = parts_in(target.items, target.lost), parts_in(state.items, state.gap)
                held = filled.get(target, before)
                if before is None or after is None or held is None or after[: len(before)] != before:
                    filled[target] = None
                else:
                    filled[target] = held + [Part(added.item, added.tag or tag) for added in after[len(before) :]]
    return {target: held for target, held in filled.items() if held}


def _for_each_sample(frame: Frame, node: ast.For, parts: list[Part]) -> Jump | None:
    def rounds() -> Iterator[None]:
        raise UnknownValueError(Unknown("it depends on the samples of a dataset", frame.span(node.iter)))
        yield

    filled, items = _lists_filled(frame, node, parts), itertools.cycle(part.item for part in parts)
    jump = _loop(frame, node, rounds(), lambda: assign(frame, node.target, Entry(next(items))), False)
    for target, held in filled.items():
        frame.machine.heap.touch(target)
        target.lost = Many(held, frame.span(node))
    return jump


def _for(frame: Frame, node: ast.For) -> Jump | None:
    source = evaluate(frame, node.iter)
    if parts := parts_drawn(Call(frame, frame.span(node.iter)), source):
        return _for_each_sample(frame, node, parts)
    held = mutable_among([source, *(source.items if isinstance(source, Seq) else [])])

    def rounds() -> Iterator[None]:
        if isinstance(source, Seq) and source.ordered:
            index = 0  # the body may change the list, or leave part of an iterator
            for place in itertools.count():
                if isinstance(source, Lazy) and source.is_stale_at(place):
                    raise UnknownValueError(Unknown("the loop changes what it runs over", frame.span(node.iter)))
                if source.lost or index >= len(source.items):
                    break
                item = source.items[index]
                if source.kind == "iterator":
                    frame.machine.heap.touch(source)
                    del source.items[0]
                else:
                    index += 1
                yield assign(frame, node.target, Entry(item))
            if source.lost:
                raise UnknownValueError(source.lost)
        else:
            for item in members_of(frame, source):
                yield assign(frame, node.target, Entry(item))

    def begin() -> None:
        span = frame.span(node.iter)
        item = Unknown("it is an item of a loop that cannot be followed", span, held)
        if isinstance(source, Seq) and source.kind == "iterator":
            frame.machine.heap.invalidate(source, item)
        assign(
            frame, node.target, Entry(Symbol(f"{source.name}()", span, held) if isinstance(source, Symbol) else item)
        )

    return _loop(frame, node, rounds(), begin, isinstance(source, Const))


def _while(frame: Frame, node: ast.While) -> Jump | None:
    def rounds() -> Iterator[None]:
        while holds := truth(test := evaluate(frame, node.test)):
            yield
        if holds is None:
            raise UnknownValueError(doubt_about(test, frame.span(node.test)))

    return _loop(frame, node, rounds(), lambda: evaluate(frame, node.test), True)


def _may_return_true(function: Value | None) -> bool:
    nodes = ast.walk(function.node) if isinstance(function, Function) else ()
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return any(not isinstance(result, ast.Constant) or result.value for result in results)


def _with(frame: Frame, node: ast.With) -> Jump | None:
    exits: list[Value] = []
    swallowed: list[ast.ExceptHandler] = []
    for item in node.items:
        value, span = evaluate(frame, item.context_expr), frame.span(item.context_expr)
        if isinstance(value, Symbol) and value.name == "contextlib.suppress()":
            kinds = item.context_expr.args if isinstance(item.context_expr, ast.Call) else [None]
            swallowed += [ast.ExceptHandler(kind, None, []) for kind in kinds]
        if isinstance(value, Instance) and value.cls:
            exits.append(get_attribute(frame, value, "__exit__", span))
            swallowed += [ast.ExceptHandler(None, None, [])] * _may_return_true(value.cls.find("__exit__"))
            value = Call(frame, span).invoke(get_attribute(frame, value, "__enter__", span))
        if item.optional_vars:
            assign(frame, item.optional_vars, Entry(value))
    guarded = ast.copy_location(ast.Try(node.body, swallowed, [], []), node)
    jump = _guarded(frame, guarded) if swallowed else run_block(frame, node.body)
    for method in reversed(exits):
        Call(frame, frame.span(node)).invoke(method, Const(None), Const(None), Const(None))
    return jump


def _catches(handler: ast.ExceptHandler, kind: str) -> bool:
    if handler.type is None:
        return True
    raised = getattr(builtins, kind, Exception)
    for node in handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]:
        name = ast.unparse(node).rpartition(".")[2]
        caught = getattr(builtins, name, None)
        if name == kind or (isinstance(caught, type) and isinstance(raised, type) and issubclass(raised, caught)):
            return True
    return False


def _handle(frame: Frame, handler: ast.ExceptHandler) -> Jump | None:
    if handler.name:
        frame.bind(handler.name, Entry(Symbol("builtins.Exception()", frame.span(handler.body[0]))))
    return run_block(frame, handler.body)


def _guarded(frame: Frame, node: ast.Try) -> Jump | None:
    machine = frame.machine
    doubts = machine.doubts
    machine.try_depth += bool(node.handlers)
    try:
        outcome, world = machine.heap.attempt(lambda: run_block(frame, node.body))
    finally:
        machine.try_depth -= bool(node.handlers)
    imports = any(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body)
    cause = Cause.FALLBACK_IMPORT if imports else Cause.OTHER
    doubt = Unknown(Reason("it depends on whether this block raises an exception", cause), frame.span(node))

    def as_read() -> Jump | None:
        machine.heap.settle([world], doubt)
        if not isinstance(outcome, Raised):
            return _then(frame, outcome, node.orelse)
        kinds = (outcome.kind, *outcome.bases)
        handler = next((handler for handler in node.handlers if any(_catches(handler, kind) for kind in kinds)), None)
        if handler is None:
            raise outcome
        try:
            return _handle(frame, handler)
        except Raised as again:
            raise outcome if again.kind in (_AGAIN, handler.name) else again from None

    def interrupted(handler: ast.ExceptHandler) -> Callable[[], Jump | None]:
        def branch() -> Jump | None:
            machine.heap.invalidate_partial_run(world, doubt)
            return _handle(frame, handler)

        return branch

    if machine.doubts == doubts or not node.handlers:
        return as_read()
    return _any_of(machine.either(doubt, as_read, *map(interrupted, node.handlers)), doubt)


def _try(frame: Frame, node: ast.Try) -> Jump | None:
    try:
        jump = _guarded(frame, node)
    except Raised:
        if last := run_block(frame, node.finalbody):
            return last
        raise
    last = run_block(frame, node.finalbody)
    return _any_of([jump, last._replace(doubt=None)], last.doubt) if last and last.doubt else last or jump


def _raise(frame: Frame, node: ast.Raise) -> None:
    kind = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    name = ast.unparse(kind).rpartition(".")[2] if kind else _AGAIN
    raised = Raised(name, "the program stops here", frame.span(node))
    if isinstance(cls := frame.lookup(name), Class):
        raised.bases = [
            ancestor.name.rpartition(".")[2] for ancestor in cls.lineage if isinstance(ancestor, Class | Symbol)
        ]
    raise raised


def _assert(frame: Frame, node: ast.Assert) -> None:
    holds = truth(evaluate(frame, node.test))
    frame.machine.doubts += holds is None
    if holds is False:
        frame.machine.fail("AssertionError", "this assertion fails", frame.span(node))


def _return(frame: Frame, node: ast.Return) -> Jump:
    return Jump(_RETURN, (evaluate(frame, node.value) if node.value else Const(None),))


def _declare(frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    outer = list(frame.chain())[1:] or [frame]
    for name in node.names:
        holders = [candidate for candidate in outer if name in candidate.scope.entries]
        frame.outer_names[name] = (holders[0] if holders and isinstance(node, ast.Nonlocal) else outer[-1]).scope


def _expression(frame: Frame, node: ast.Expr) -> None:
    evaluate(frame, node.value)


def _import(frame: Frame, node: ast.Import | ast.ImportFrom) -> None:
    frame.machine.importer.run(frame, node)


def _match(frame: Frame, node: ast.Match) -> Jump | None:
    subject = evaluate(frame, node.subject)

    def from_case(number: int) -> Jump | None:
        if number == len(node.cases):
            return None
        case = node.cases[number]
        holds = matches(frame, case, subject)
        if holds is not None:
            return run_block(frame, case.body) if holds else from_case(number + 1)
        doubt = Unknown("it depends on which case matches", frame.span(node.subject))
        return _any_of(
            frame.machine.either(doubt, lambda: run_block(frame, case.body), lambda: from_case(number + 1)), doubt
        )

    return from_case(0)


def _unfollowed(frame: Frame, node: ast.stmt) -> Jump | None:
    """`async`, `except*` and whatever Python adds next: all that the statement names escapes."""
    doubt = Unknown("this kind of statement is not followed", frame.span(node))
    parts = list(ast.walk(node))
    used = [frame.lookup(part.id) for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)]
    if isinstance(node, ast.AsyncFunctionDef):  # nothing happens until it is called
        function = make_function(frame, cast("ast.FunctionDef", node))
        frame.bind(node.name, Entry(Unknown(doubt.reason, doubt.origin, [function])))
        return None
    escape(frame, used, doubt, [part.attr for part in parts if isinstance(part, ast.Attribute)])
    for part in parts:
        name = getattr(part, "id", None) or getattr(part, "name", None)
        if isinstance(name, str) and not isinstance(getattr(part, "ctx", None), ast.Load):
            frame.bind(name, Entry(doubt))
    kinds = frozenset(type(part) for part in parts if isinstance(part, ast.Return | ast.Break | ast.Continue))
    return Jump(kinds, (doubt,), doubt) if kinds else None


_RUNNERS: dict[type, Callable[[Frame, Any], Jump | None]] = {
    ast.Assign: _assignment, ast.AnnAssign: _assignment, ast.AugAssign: _augmented, ast.Delete: _delete,
    ast.Expr: _expression, ast.If: _if, ast.For: _for, ast.While: _while, ast.With: _with, ast.Try: _try,
    ast.Raise: _raise, ast.Assert: _assert, ast.Return: _return, ast.Global: _declare, ast.Nonlocal: _declare,
    ast.Import: _import, ast.ImportFrom: _import, ast.FunctionDef: define_function, ast.ClassDef: define_class,
    ast.Match: _match, ast.Pass: lambda frame, node: None,
    ast.Break: lambda frame, node: Jump(_BREAK),
    ast.Continue: lambda frame, node: Jump(_CONTINUE),
}  # fmt: skip
