"""Recorded episodes, their files, and the policy files that go with them."""
