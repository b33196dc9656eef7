"""The simulated arm and its controller boards. Nothing else may read their true parameters."""
