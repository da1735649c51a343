"""Servers for rowfs to talk to: real ones where they can run here, and stand-ins where they cannot. All on loopback."""

import pytest

pytest.register_assert_rewrite("outside.common", "outside.databases", "outside.transfer")
