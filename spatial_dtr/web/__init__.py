"""The live planning page: a thin server over the `Planner`."""
