"""Models of censored times, as R's survival package fits them. Their state is plain arrays.

| File | Job |
|---|---|
| `risk_sets` | Order the rows by time, and sum over those at risk at each event |
| `baseline_hazard` | Turn any model's relative risks into survival curves and mean times |
| `likelihood` | Maximize a likelihood over uncorrelated columns |
| `base`, `cox`, `parametric` | What the engines share, and an engine each |
| `distributions` | The distributions of the parametric models |
"""
