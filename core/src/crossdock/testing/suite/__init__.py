"""Star-import this into a test file. Every test runs; each reads the capabilities to know what to expect."""

from crossdock.testing.plugin import crossdock_known_gaps, crossdock_row_config, kit  # noqa: F401
from crossdock.testing.suite.connections import *  # noqa: F403
from crossdock.testing.suite.faults import *  # noqa: F403
from crossdock.testing.suite.freshness import *  # noqa: F403
from crossdock.testing.suite.incrementals import *  # noqa: F403
from crossdock.testing.suite.macros import *  # noqa: F403
from crossdock.testing.suite.names import *  # noqa: F403
from crossdock.testing.suite.phrases import *  # noqa: F403
from crossdock.testing.suite.rebuilds import *  # noqa: F403
from crossdock.testing.suite.seeds import *  # noqa: F403
from crossdock.testing.suite.snapshots import *  # noqa: F403
from crossdock.testing.suite.values import *  # noqa: F403
