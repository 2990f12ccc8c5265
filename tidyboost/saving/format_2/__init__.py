"""The parts of the migration from format 1 to format 2. Each module has a `migrate` function."""
