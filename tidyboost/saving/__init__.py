"""Save fitted objects as a zip of JSON and arrays, and load them without running code.

| File | Job |
|---|---|
| `verbs` | `save` and `load` |
| `archive` | The zip: atomic writing, and reading within a limit |
| `registry`, `scalars` | The stable name of everything that a file can hold |
| `encoding`, `decoding` | Objects as JSON, and back |
| `arrays` | Arrays as bytes, and back |
| `declared` | Hold values to their fields' annotations |
| `migrations`, `format_2` | The format's version, and the way up from earlier ones |
"""

from tidyboost.saving.verbs import load, save

__all__ = ["load", "save"]
