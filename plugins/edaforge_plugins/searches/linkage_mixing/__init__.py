"""The search `linkage-mixing`."""
