"""The result of a gate: a condition that a delivery must meet. Importable without NumPy, as `roca --help` needs."""

from typing import Literal, Self

from roca.settings import Frozen


class GateResult(Frozen):
    name: str
    status: Literal["passed", "failed", "not_run"]
    detail: str

    @classmethod
    def of(cls, name: str, holds: bool, detail: str) -> Self:
        return cls(name=name, status="passed" if holds else "failed", detail=detail)


def failed(results: list[GateResult]) -> list[GateResult]:
    return [result for result in results if result.status == "failed"]
