import pytest

import sparsekit as sk
from sparsekit.testing import check_solver


@pytest.mark.parametrize("name", sk.default_registry().solvers)
def test_every_builtin_conforms(name):
    check_solver(name)
