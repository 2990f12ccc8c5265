"""Save fitted objects as a zip of JSON and arrays, and load them without running code.

| File | Job |
|---|---|
| `verbs` | `save` and `load` |
| `codec` | Convert objects to JSON and back, and check them against their annotations |
| `registry` | The stable name of each class that a file can hold |
| `values` | Convert arrays, containers, dates and pandas objects |
| `archive` | Write the zip, and read it within a size limit |
| `atomic` | Replace a file only once the new one is complete |
| `migrations` | The format's version, and the upgrades from earlier ones |
"""

from tidyboost.saving.verbs import load, save

__all__ = ["load", "save"]
