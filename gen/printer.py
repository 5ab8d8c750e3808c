"""Prints the tree as C."""

from collections.abc import Iterator, Sequence

from gen import statements as tree
from gen.expressions import Binary, Call, Element, Expression, Operand, Variable
from gen.statements import Statement

_PRECEDENCE = {"<": 1, ">": 1, "+": 2, "-": 2, "*": 3, "/": 3, "%": 3}


class Printer:
    """A target with spellings of its own overrides the nodes that differ."""

    def expression(self, node: Operand, precedence: int = 0) -> str:
        """In parentheses, if it binds more loosely than `precedence`."""
        match node:
            case int():
                return hex(node) if node > 0xFFFF else str(node)
            case Variable(name):
                return name
            case Binary(operator, left, right):
                own = _PRECEDENCE[operator]
                text = f"{self.expression(left, own)} {operator} {self.expression(right, own + 1)}"
                return f"({text})" if own < precedence else text
            case Element(pointer, offset):
                return f"{self.expression(pointer, 4)}[{self.expression(offset)}]"
            case Call(primitive, arguments):
                return f"{primitive.name}({', '.join(map(self.expression, arguments))})"
        raise TypeError(f"cannot print {node!r}")

    def statement(self, node: Statement) -> Iterator[str]:
        text = self.expression
        match node:
            case tree.Comment(words):
                yield f"/* {words} */"
            case tree.Declare(Variable(name, kind), value):
                const = "const " if isinstance(node, tree.Let) else ""
                lead = kind.name if kind.element else f"{const}{kind.name} "
                yield f"{lead}{name} = {text(value)};"
            case tree.Assign(variable, value):
                yield f"{variable.name} = {text(value)};"
            case tree.Buffer(variable, size):
                yield f"_Alignas(vec) float {variable.name}[{size}];"
            case tree.Once(index, start, stop, body):
                test = text(Binary("<", start, stop))
                yield from self.block(f"if ({test})", [tree.Let(index, start), *body])
            case tree.For(Variable(name) as index, start, stop, body, step):
                advance = f"{name}++" if step == 1 else f"{name} += {step}"
                head = f"for (size_t {name} = {text(start)}; {text(index < stop)}; {advance})"
                yield from self.block(head, body)
            case tree.If(condition, body):
                yield from self.block(f"if ({text(condition)})", body)
            case tree.Return():
                yield "return;"
            case _:
                yield f"{text(node)};"

    def block(self, head: str, body: Sequence[Statement]) -> Iterator[str]:
        yield head + " {"
        yield from (f"  {line}".rstrip() for line in self.lines(body))
        yield "}"

    def lines(self, statements: Sequence[Statement]) -> Iterator[str]:
        for position, node in enumerate(statements):
            if position > 0 and isinstance(node, tree.Comment):
                yield ""
            yield from self.statement(node)


def to_c(code: Sequence[Statement] | Expression) -> str:
    if isinstance(code, Expression):
        return Printer().expression(code)
    return "\n".join(Printer().lines(code))
