"""Run the command as `python -m tidyboost.cli`."""

from tidyboost.cli import main

if __name__ == "__main__":
    main()
