"""Seeded fuzzing: whatever the text, the only outcomes are a value or one of the interpreter's own stops.

A host error escapes as a `Defect`. GRADVET_FUZZ=N multiplies the number of runs.
"""

import os
import random
import re
from collections import Counter
from textwrap import dedent

import pytest

from analyzers.dialects.hints import parse_inputs
from analyzers.directives import directives_in
from analyzers.interpreter.failures import Defect
from analyzers.interpreter.outcomes import Stop
from tests.interpreter.programs import PRELUDE, PROGRAMS
from tests.interpreter.test_python import SNIPPETS
from tests.support import check_source, evaluate_source
from tests.torch_dialect.sources import function

EFFORT = int(os.environ.get("GRADVET_FUZZ", "1"))
TOKENS = """
    ( ) [ ] { } , : . * ** = == - ~ @ // % None True 0 -1 1e308 9**9 "s" ... x result not in is if else for
    lambda yield del return [] () {} __class__ __dict__ sum ctx torch np self super() int range(9) x[0] x.T 1j
"""


def mutated(text, generator):
    pieces = re.findall(r"\w+|\s+|.", text)
    for _ in range(generator.choice((1, 1, 2))):
        place = generator.choice([at for at, piece in enumerate(pieces) if piece.strip()])
        words = [piece for piece in pieces if piece.isalnum()]
        pieces[place] = generator.choice(
            words if pieces[place].isalnum() and generator.random() < 0.6 else TOKENS.split()
        )
    return "".join(pieces)


def test_mutated_python_gives_a_value_or_a_stop():
    generator, outcomes = random.Random(0), {"value": 0, "stop": 0}
    texts = [*SNIPPETS.values(), *(dedent(one) + "result = main()" for one in PROGRAMS.values())]
    for _ in range(300 * EFFORT):
        source = PRELUDE + mutated(dedent(generator.choice(texts)), generator)
        try:
            evaluate_source(source)
            outcomes["value"] += 1
        except Stop:
            outcomes["stop"] += 1
        except (Exception, Defect) as error:
            pytest.fail(f"{error!r} on\n{source}")
    assert min(outcomes.values()) > 10


def test_mutated_operators_get_a_verdict():
    generator = random.Random(1)
    source = function(
        "x, dim=-1",
        "y = torch.softmax(x, dim); ctx.save_for_backward(y); ctx.dim = dim; return y",
        "(y,) = ctx.saved_tensors; return y * (g - (g * y).sum(ctx.dim, keepdim=True)), None",
    )
    verdicts, fixes = Counter(), 0
    for _ in range(25 * EFFORT):
        text = mutated(generator.choice([source, source.replace("(g - ", "(g + ")]), generator)
        report = check_source(text)
        assert "gradvet failed" not in str(report), text
        verdicts.update(operator.verdict for operator in report.operators)
        fixes += sum(bool(finding.suggestion) for finding in report.findings)
    assert verdicts["wrong"] and verdicts["unchecked"] and fixes


def test_mutated_hints_parse_or_are_refused():
    generator, parsed = random.Random(2), 0
    hint = 'x=positive(3, 4), i=index(3, low=0, high=4), pair=(real(2), mask), dim=0|-1, mode="sum"|None'
    for _ in range(1000 * EFFORT):
        (comment,) = directives_in("# gradvet: inputs " + mutated(hint, generator))
        try:
            parsed += bool(parse_inputs(comment.rest))
        except ValueError as error:
            assert str(error)
    assert parsed > 10
