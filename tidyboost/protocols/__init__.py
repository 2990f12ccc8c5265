"""The interfaces between layers: the base classes of engines, and the parts of a workflow."""
