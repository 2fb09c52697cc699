"""The conformance kit: what every adapter must do, as pytest tests.

In a test file, write `from crossdock.testing.suite import *` and define a `crossdock_profile` fixture.
"""

import pytest

pytest.register_assert_rewrite("crossdock.testing.suite", "crossdock.testing.scratch", "crossdock.testing.faults")
