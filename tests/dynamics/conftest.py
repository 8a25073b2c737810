import plants
import pytest

from marquardt._dynamics import fit, narx_choice


@pytest.fixture
def quick(monkeypatch):
    """The default rule on a smaller budget."""
    for module in fit, narx_choice:
        monkeypatch.setattr(module, "DYNAMICS", plants.QUICK)
