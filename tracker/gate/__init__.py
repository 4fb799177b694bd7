"""The guard as an agent meets it: the verdict on a call, the user's grants, and what both are told."""
