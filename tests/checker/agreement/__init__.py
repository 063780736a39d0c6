"""The test that the checker and `counterfoil verify` agree: python -m agreement BINARY [GROUP...], from tests/checker."""
