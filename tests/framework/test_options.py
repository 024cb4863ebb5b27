import dataclasses
import pickle
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsekit as sk
from sparsekit.core.specs import parse_spec, split_specs


class Knobs(sk.Solver):
    name = "knobs"
    count: Annotated[int, sk.Option("How many.", ge=1)] = 3
    share: Annotated[float | None, sk.Option("How much.", gt=0, le=1)] = None
    mode: Literal["fast", "exact"] = "fast"
    polish: bool = True


def build(spec):
    return Knobs.from_text(parse_spec(spec)[1])


@given(
    count=st.integers(1, 10**9),
    share=st.none() | st.floats(1e-30, 1),
    mode=st.sampled_from(["fast", "exact"]),
    polish=st.booleans(),
)
def test_a_label_builds_the_same_solver(count, share, mode, polish):
    solver = Knobs(count=count, share=share, mode=mode, polish=polish)
    assert build(solver.label) == solver


def test_a_solver_is_a_frozen_value():
    rls = sk.default_registry().solvers.create("rls:n-subsets=50")
    assert pickle.loads(pickle.dumps(rls)) == rls
    assert rls.label == "rls:n_subsets=50"
    assert Knobs(count=np.int64(3), share=1).label == "knobs:share=1.0"
    with pytest.raises(dataclasses.FrozenInstanceError):
        rls.n_subsets = 1


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("knobs:count=0", "count must be a whole number >= 1, not 0"),
        ("knobs:count=2.5", "count must be a whole number"),
        ("knobs:share=nan", "share must be a number > 0 and <= 1 or none"),
        ("knobs:mode=slow", "fast or exact"),
        ("knobs:polish=maybe", "true or false"),
        ("knobs:cuont=2", "Did you mean 'count'"),
        ("knobs:count", "name:option=value"),
        ("knobs:count=1:count=2", "twice"),
    ],
)
def test_a_bad_option_names_the_cause(spec, said):
    with pytest.raises(sk.InvalidOption, match=said):
        build(spec)


def test_commas_separate_names_but_not_options():
    assert split_specs("a:x=1,y=2, b,c:z=3,") == ["a:x=1,y=2", "b", "c:z=3"]
    assert parse_spec("file:path=C:/m.mat:A,rows=3") == (
        "file",
        {"path": "C:/m.mat:A", "rows": "3"},
    )
