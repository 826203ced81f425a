from pathlib import Path

import pytest
from hypothesis import settings

from gpuvar.device import select_device
from gpuvar.errors import GpuvarError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def gpu(request):
    """`pytest -m gpu` fails without a GPU, where a plain run skips."""
    try:
        return select_device("cuda")
    except GpuvarError as error:
        if request.config.option.markexpr == "gpu":
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else select_device("cpu", 2)


@pytest.fixture(scope="session")
def survey_data():
    """The folder of real labelled light curves, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the survey data are not beside the checkout")
    return folder
